package tally

import (
	"fmt"

	"github.com/lsq/lsq/internal/check"
)

// An owner tells which copy of a value may use the memory that the copies share: any,
// until one of them changes it, and then that one alone. So a value can be moved, and not forked.
type owner struct {
	changes *uint64 // how many there have been, shared by the copies
	seen    uint64  // how many this copy knows of
}

// errStaleCopy is the error of a copy that is no longer current.
var errStaleCopy = fmt.Errorf("%w: this is a copy of a value that has since been changed; "+
	"use a pointer, or Merge into an empty accumulator to copy one", check.ErrShape)

// current reports whether no other copy has changed the shared memory.
func (o *owner) current() bool { return o.changes == nil || *o.changes == o.seen }

// check returns an error unless the copy is current.
func (o *owner) check() error {
	if !o.current() {
		return errStaleCopy
	}
	return nil
}

// claim notes a change, after which every other copy is stale.
func (o *owner) claim() {
	if o.changes == nil {
		o.changes = new(uint64)
	}
	o.seen++
	*o.changes = o.seen
}
