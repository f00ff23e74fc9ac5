package model

import (
	"fmt"
	"math"
	"slices"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/wire"
)

// A Probe is one value of the function behind a Func column. Functions cannot be compared or
// saved, so a model keeps a few values, by which it can tell that a later design has another function.
type Probe struct{ X, Value float64 }

// Probes have distinct x, all of which the function has been given as data, so that it is safe to call there.
// They never change, so models share them. A nil one has none.
type Probes struct{ list []Probe }

// MostProbes is how many a term keeps. One or two could be at 0 and 1, where many functions agree.
const MostProbes = 3

// all returns the list of probes, where p may be nil.
func (p *Probes) all() []Probe {
	if p == nil {
		return nil
	}
	return p.list
}

// Full reports whether there is no room for another probe.
func (p *Probes) Full() bool { return len(p.all()) == MostProbes }

// Wants reports whether a probe at x would add to p.
func (p *Probes) Wants(x float64) bool { return !p.Full() && p.find(x) < 0 }

// find returns the place of the probe at x, or −1.
func (p *Probes) find(x float64) int {
	return slices.IndexFunc(p.all(), func(known Probe) bool { return known.X == x })
}

// With returns the probes with one more, for which [Probes.Wants] must be true.
func (p *Probes) With(probe Probe) *Probes { return &Probes{append(slices.Clip(p.all()), probe)} }

// Check requires f to have the values of the probes, as the function of the named column.
func (p *Probes) Check(name string, f func(float64) float64, watch check.Watch) error {
	for _, known := range p.all() {
		if err := watch.Err(); err != nil {
			return err
		}
		if err := p.compare(name, known, f(known.X)); err != nil {
			return err
		}
	}
	return nil
}

// compare requires a value to be that of one of the probes. The tolerance is for
// a function whose last digits differ between processors, or cancel near a root.
func (p *Probes) compare(name string, known Probe, value float64) error {
	const tolerance = 1e-9
	size := 0.0
	for _, other := range p.list {
		size = max(size, math.Abs(other.Value))
	}
	if math.Abs(value-known.Value) <= tolerance*size {
		return nil
	}
	return fmt.Errorf("%w: the Func of column %q gives %v at %v, where it gave %v before; "+
		"use the same function in each design", check.ErrShape, name, value, known.X, known.Value)
}

// join returns the probes of two shards, which must agree wherever they share an x.
func (p *Probes) join(name string, others *Probes) (*Probes, error) {
	for _, other := range others.all() {
		if k := p.find(other.X); k >= 0 {
			if err := p.compare(name, p.list[k], other.Value); err != nil {
				return nil, err
			}
		} else if !p.Full() {
			p = p.With(other)
		}
	}
	return p, nil
}

// codeProbes describes the saved form of a term's probes.
func (t *Term) codeProbes(c *wire.Codec) {
	list := t.Probes.all()
	wire.List(c, &list, MostProbes, func(probe *Probe) {
		c.Finite(&probe.X)
		c.Finite(&probe.Value)
	})
	if c.Reading() && list != nil {
		t.Probes = &Probes{list}
	}
}
