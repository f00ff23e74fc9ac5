module github.com/lsq/lsq/bench

go 1.24.0

require (
	github.com/lsq/lsq v0.0.0
	gonum.org/v1/gonum v0.17.0
)

replace github.com/lsq/lsq => ../
