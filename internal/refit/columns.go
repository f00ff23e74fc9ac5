package refit

import (
	"sync"

	"github.com/lsq/lsq/internal/dd"
	"github.com/lsq/lsq/internal/gram"
	"github.com/lsq/lsq/internal/model"
	"github.com/lsq/lsq/internal/parallel"
	"github.com/lsq/lsq/internal/rows"
	"github.com/lsq/lsq/internal/solve"
	"github.com/lsq/lsq/internal/solvers"
)

// Columns solves least squares on plain columns that change from step to step, as a Jacobian's do.
// Close it afterwards. What one of its methods returns lasts until the next call.
type Columns struct {
	sample *rows.Sample
	solver *solve.Solver
	models []*model.Model // by their widths, each made when it is first needed

	// The memory of a damped step.
	damped  model.Equations
	penalty rows.Buffer
	row     []float64
}

var columnsPool = sync.Pool{New: func() any { return new(Columns) }}

// OpenColumns returns a solver of columns that keeps to the limits of a fit.
func OpenColumns(limits parallel.Limits) *Columns {
	c := columnsPool.Get().(*Columns)
	c.sample = rows.Open(&rows.Choice{}, limits)
	c.solver = solvers.Pool().Open()
	return c
}

// Close keeps the memory for another fit.
func (c *Columns) Close() {
	c.sample.Close()
	c.solver.Close()
	c.sample = nil
	c.solver = nil
	columnsPool.Put(c)
}

// bare returns the model of so many plain columns.
func (c *Columns) bare(width int) *model.Model {
	if width >= len(c.models) {
		c.models = append(c.models, make([]*model.Model, width+1-len(c.models))...)
	}
	if c.models[width] == nil {
		c.models[width] = model.Bare(width)
	}
	return c.models[width]
}

// Sum sets e to the normal equations of the columns and y.
func (c *Columns) Sum(e *model.Equations, columns [][]float64, y []float64) error {
	c.sample.TakeColumns(c.bare(len(columns)), columns, y)
	sums, err := c.sample.Sum(c.sample.Model())
	if err != nil {
		return err
	}
	e.Set(sums)
	return nil
}

// Step returns the δ that minimises ‖y − Mδ‖² + Σ(damping[k]·δₖ)², from the sums
// alone. The damping may be nil. Unless lower is nil, δ stays within the bounds.
func (c *Columns) Step(e *model.Equations, damping, lower, upper []float64) ([]float64, error) {
	if damping != nil {
		c.damped.Set(e)
		e = &c.damped
		if err := c.addRows(e, damping); err != nil {
			return nil, err
		}
	}
	settings := solve.Settings{Bounds: solve.Bounds{Lower: lower, Upper: upper}, Limits: c.sample.Limits()}
	x, err := c.solver.Step(e, sumsAlone{}, &settings)
	if err != nil {
		return nil, err
	}
	return x.OwnCoef(), nil
}

// addRows adds to e the rows of a diagonal matrix, each with a y of 0.
func (c *Columns) addRows(e *model.Equations, diagonal []float64) error {
	n := len(diagonal)
	if c.penalty.Width != n {
		c.penalty = rows.NewBuffer(n, min(n, gram.BlockRows))
	}
	for k, d := range diagonal {
		c.row = gram.Zeroed(c.row, n)
		c.row[k] = d
		if !c.penalty.Add(c.row, 0, 1) {
			c.penalty.Rows = 0
			return rows.CheckRow(nil, c.row, 0, k)
		}
		if k == n-1 || c.penalty.Rows == gram.BlockRows {
			c.penalty.AddTo(&e.Sums, model.DesignForm)
		}
	}
	return nil
}

// sumsAlone is the [solve.Rows] of a solve that cannot go back to its rows, and so is not refined.
type sumsAlone struct{}

func (sumsAlone) Sum(*model.Model) (*model.Equations, error) {
	panic("bare columns have no origins")
}

func (sumsAlone) Gradient(*model.Basis, []dd.Num, bool) (gram.Gradient, error) { return nil, nil }

// Fit returns the least-squares fit of the columns to y, refined from the rows.
// It drops dependent columns if drop is set.
func (c *Columns) Fit(columns [][]float64, y []float64, drop bool) (*solve.Solution, error) {
	c.sample.TakeColumns(c.bare(len(columns)), columns, y)
	return c.fit(c.sample, drop)
}

// FitDerived returns the least-squares fit of rows that are computed as they are needed, from their sums alone.
func (c *Columns) FitDerived(rows, width int, derive rows.Derivation) (*solve.Solution, error) {
	c.sample.TakeDerived(c.bare(width), rows, derive)
	return c.fit(sumsAlone{}, false)
}

// fit sums and solves the columns that the sample has just taken.
func (c *Columns) fit(rows solve.Rows, drop bool) (*solve.Solution, error) {
	e, err := c.sample.Sum(c.sample.Model())
	if err != nil {
		return nil, err
	}
	return c.solver.Step(e, rows, &solve.Settings{DropDependent: drop, Limits: c.sample.Limits()})
}

// Sensitivities appends √(MᵀM)⁻¹ⱼⱼ for each of the columns of x, which is the latest solution.
func (c *Columns) Sensitivities(list []float64, x *solve.Solution) []float64 {
	for j := 1; j < x.Y(); j++ {
		list = append(list, dd.Ldexp(c.solver.SensitivityOf(j), x.Exp(j)-x.Unit()))
	}
	return list
}
