package kernel

import "math"

// Go's exp and log differ between processors, and on amd64 math.Log is wrong for subnormal numbers. This
// package's are within one ulp, and give the same bits everywhere. This file has what they share.

// The layout of a float64.
const (
	signBit        = 1 << 63
	fractionBits   = 52
	fractionMask   = 1<<fractionBits - 1
	exponentBias   = 1023
	oneBits        = exponentBias << fractionBits // the bits of 1.0
	smallestNormal = 0x1p-1022
)

// ln 2, in a part of 33 bits whose multiples are exact, and the rest.
const (
	ln2Hi = 0x1.62e42fefp-1
	ln2Lo = math.Ln2 - ln2Hi
)

// horner returns ((p·x + a)·x + b)·x + c: three steps of Horner's rule.
func horner(p, x, a, b, c float64) float64 { return math.FMA(math.FMA(math.FMA(p, x, a), x, b), x, c) }

// spread returns a table for the assembly, which has each constant in every lane.
func spread(constants []float64) (table []lanes) {
	for _, c := range constants {
		table = append(table, lanes{c, c, c, c})
	}
	return table
}
