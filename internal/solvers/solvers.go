// Package solvers gives the packages above the root, such as glm, the root's own pool of solvers.
//
// Cramer's rule and elimination belong in the root package, which exports neither as a Factoring. But every solution
// remembers the pool that found it, so the smallest fit there is will tell.
package solvers

import (
	"sync"

	"github.com/lsq/lsq"
	"github.com/lsq/lsq/internal/infer"
	"github.com/lsq/lsq/internal/solve"
)

// Pool returns the pool whose solvers use the root package's algorithms.
var Pool = sync.OnceValue(func() *solve.Pool {
	mean, _ := lsq.Fit(lsq.NewDesign().Intercept(), []float64{1}) // which cannot fail
	return (*infer.Handle)(mean).Fit(nil).Solution().Pool
})
