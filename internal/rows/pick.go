package rows

// Pick returns a design with the terms of d and a copy of the listed rows, which may repeat.
// A fit must have accepted d already.
func (d *Design) Pick(rows []int) *Design {
	picked := d.Clone()
	picked.rows = len(rows)
	picked.inputs = make([]input, len(d.inputs))
	for t, in := range d.inputs {
		if in.table != nil {
			x := make([]float64, len(rows))
			for k, row := range rows {
				x[k] = in.at(row)
			}
			picked.inputs[t] = input{x: x}
			continue
		}
		in.x = Pick(in.x, rows)
		in.labels = Pick(in.labels, rows)
		in.codes = Pick(in.codes, rows)
		in.times = Pick(in.times, rows)
		picked.inputs[t] = in
	}
	return picked
}

// Pick returns the listed entries of all, or all itself if either list is nil.
func Pick[T any](all []T, rows []int) []T {
	if all == nil || rows == nil {
		return all
	}
	some := make([]T, len(rows))
	for k, row := range rows {
		some[k] = all[row]
	}
	return some
}
