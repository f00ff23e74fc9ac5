// Example fits each shop's sales to its prices and the day of the week, from generated rows.
//
//	go run ./example
//
// That uses the in-process Prism runner. For another runner, pass Beam's usual flags,
// such as -runner and -endpoint. Pass -output to write the results to a file.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/textio"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/x/beamx"
	lsqbeam "github.com/lsq/lsq/beam"

	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/gcs"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/local"
)

var output = flag.String("output", "", "a file for the results, in place of the worker's standard output")

func init() {
	register.Function2x0(sales)
	register.Function2x1(describe)
	register.Function1x0(show)
	register.Emitter2[string, lsqbeam.Row]()
}

// sales emits a shop's rows, in which sales fall by 3 for each unit of price.
// The kiosk never changes its price, so nothing can be learnt there.
func sales(shop string, emit func(string, lsqbeam.Row)) {
	rng := rand.New(rand.NewPCG(uint64(len(shop)), 1))
	for day := range 1000 {
		price := 5.0
		if shop != "kiosk" {
			price += 4 * rng.Float64()
		}
		emit(shop, lsqbeam.Row{
			Y:      50 - 3*price + float64(day%7) + rng.NormFloat64(),
			X:      []float64{price},
			Labels: []string{time.Weekday(day % 7).String()},
		})
	}
}

// describe gives a shop's effect of price, or the reason why it has no fit.
func describe(shop string, o lsqbeam.Outcome) string {
	if err := o.Err(); err != nil {
		return fmt.Sprintf("%s: %v", shop, err)
	}
	const price = 1 // its coefficient follows the constant
	effect, stdErr := o.Result.Coef()[price], o.Result.StdErr()[price]
	return fmt.Sprintf("%s: %.2f ± %.2f sales for each unit of price", shop, effect, stdErr)
}

func show(line string) { fmt.Println(line) }

func main() {
	flag.Parse()
	beam.Init()
	p, s := beam.NewPipelineWithRoot()
	rows := beam.ParDo(s, sales, beam.Create(s, "Ely", "York", "kiosk"))
	model := lsqbeam.Model{Intercept: true, Columns: []string{"price"}, Factors: []string{"day"}}
	lines := beam.ParDo(s, describe, lsqbeam.FitPerKey(s, model, rows))
	if *output == "" {
		beam.ParDo0(s, show, lines)
	} else {
		textio.Write(s, *output, lines)
	}
	if err := beamx.Run(context.Background(), p); err != nil {
		log.Fatal(err)
	}
}
