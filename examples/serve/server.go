package main

import (
	"encoding/json"
	"errors"
	"log"
	"math"
	"net/http"
	"net/url"
	"time"

	"github.com/lsq/lsq"
)

// A quote is the answer to a request: the median price of such houses, and a range for the price of this one.
type quote struct {
	Price float64 `json:"price"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
	Level float64 `json:"level"`
}

// A refusal is the answer to a request that has no quote.
type refusal struct {
	Error string `json:"error"`
}

// newServer returns a server that answers GET /price?area=…&age=…&town=…, with an optional level such as 0.9.
// All its requests share the predictor.
func newServer(predictor *lsq.Predictor[house]) *http.Server {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /price", func(w http.ResponseWriter, r *http.Request) {
		h, level, err := parseRequest(r.URL.RawQuery)
		if err != nil {
			reply(w, http.StatusBadRequest, refusal{err.Error()})
			return
		}
		q, err := quoteFor(predictor, h, level)
		if err != nil { // such as a town that the model has never seen
			reply(w, http.StatusUnprocessableEntity, refusal{err.Error()})
			return
		}
		reply(w, http.StatusOK, q)
	})
	return &http.Server{
		Handler:           mux,
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       10 * time.Second,
		WriteTimeout:      10 * time.Second,
		IdleTimeout:       time.Minute,
		MaxHeaderBytes:    16 << 10,
	}
}

// parseRequest reads the house and the confidence level from a query.
func parseRequest(rawQuery string) (h house, level float64, err error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return h, 0, err
	}
	h, err = parseHouse(query.Get)
	if err != nil || !query.Has("level") {
		return h, 0.95, err
	}
	level, err = parseNumber("level", query.Get("level"))
	return h, level, err
}

// quoteFor predicts the logarithm of the price, and takes that back to prices.
func quoteFor(predictor *lsq.Predictor[house], h house, level float64) (quote, error) {
	y, err := predictor.At(h)
	if err != nil {
		return quote{}, err
	}
	lo, hi, err := predictor.PredictionInterval(h, level)
	if err != nil {
		return quote{}, err
	}
	price := func(log float64) float64 { return math.Round(math.Exp(log)) }
	q := quote{Price: price(y), Low: price(lo), High: price(hi), Level: level}
	if math.IsNaN(q.High) || math.IsInf(q.High, 0) {
		return quote{}, errors.New("the sales that were fitted set no limit on the price of such a house")
	}
	return q, nil
}

// reply sends a quote or a refusal as JSON.
func reply[T quote | refusal](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if err := json.NewEncoder(w).Encode(body); err != nil {
		log.Print(err)
	}
}
