//go:build ignore

// Generate writes load.csv: four made-up weeks of a server's CPU load, by the hour.
//
//	go run generate.go > load.csv
package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

func main() {
	random := rand.New(rand.NewPCG(1, 2))
	start := time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)
	fmt.Println("time,cpu")
	noise := 0.0
	for hour := range 28 * 24 {
		t := start.Add(time.Duration(hour) * time.Hour)
		growth := 0.55 * float64(hour) / 24
		busy := 36 * math.Exp(-math.Pow(float64(t.Hour()-13)/5, 2)) // with its peak after noon
		if t.Weekday() == time.Saturday || t.Weekday() == time.Sunday {
			busy *= 0.4
		}
		noise = 0.7*noise + 1.3*random.NormFloat64() // which lasts for a few hours
		fmt.Printf("%s,%.1f\n", t.Format("2006-01-02 15:04"), 20+growth+busy+noise)
	}
}
