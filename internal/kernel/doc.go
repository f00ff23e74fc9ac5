// Package kernel holds the hot loops: dot products in double-double and in plain
// float64, the steps that prepare their columns, and exp and log.
//
// # Three versions of each loop
//
// Each loop has a version for AVX2 and one for NEON, which the program in gen
// writes from one description, and a portable twin in Go. They have names like
// dotAsm and dotGo, and the exported function chooses one. All give the same
// bits. To that end a sum is kept in a fixed number of lanes, usually four: row i
// goes to lane i mod 4, and the lanes are added up in a fixed order.
//
// # Blocks and strips
//
// Data arrives in blocks of at most [Rows] rows, and a [Strip] is one column of a
// block. No call of the assembly works on much more than a block or one row of a
// matrix, so none holds off the scheduler or the garbage collector for long.
//
// # Biased sums
//
// The accurate sums start from a bias: a number larger than any partial sum. The
// running sum then always exceeds the next term, so the rounding error of each
// addition takes only two more operations to find. [Tiles] has the derivation.
//
// In error bounds, u = 2⁻⁵³ is the unit roundoff, and the length of a column is its 2-norm.
package kernel

//go:generate go run ./gen
