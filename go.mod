module github.com/lsq/lsq

go 1.24
