package orthogonal

// moments are the weighted means of two variables, and the sums of their products about those means.
// They are kept by Welford's method, so nothing cancels even if one weight is far above the rest.
type moments struct {
	weight     float64
	x, y       float64
	xx, xy, yy float64
}

// add takes in one point, whose weight must be positive.
func (m *moments) add(weight, x, y float64) {
	total := m.weight + weight
	share := weight / total
	dx, dy := x-m.x, y-m.y
	reduced := m.weight * share
	m.xx += reduced * dx * dx
	m.xy += reduced * dx * dy
	m.yy += reduced * dy * dy
	if weight > m.weight { // the mean moves from the heavier side, so that its rounding error does not outweigh the rest
		m.x, m.y = x, y
		share = -m.weight / total
	}
	m.x += share * dx
	m.y += share * dy
	m.weight = total
}

// merge takes in the points of o.
func (m *moments) merge(o *moments) { m.mergeTimes(o, 1) }

// mergeTimes takes in the points of o, with their weights multiplied by a factor.
func (m *moments) mergeTimes(o *moments, factor float64) {
	if o.weight == 0 {
		return
	}
	m.add(factor*o.weight, o.x, o.y)
	m.xx += factor * o.xx
	m.xy += factor * o.xy
	m.yy += factor * o.yy
}
