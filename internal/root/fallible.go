package root

// FindOrFail is [Search.Find] for a function that can fail. The first error ends the search, and is returned.
func (s Search) FindOrFail(miss func(at float64) (float64, error)) (at float64, ok bool, err error) {
	at, ok = s.Find(func(at float64) float64 {
		if err != nil {
			return 0
		}
		var value float64
		if value, err = miss(at); err != nil {
			return 0 // which Find takes for the root
		}
		return value
	})
	return at, ok && err == nil, err
}
