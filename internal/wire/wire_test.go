package wire_test

import (
	"slices"
	"testing"

	"github.com/lsq/lsq/internal/check"
	"github.com/lsq/lsq/internal/expect"
	. "github.com/lsq/lsq/internal/wire"
)

func TestFramesRoundTripAndRefuseDamage(t *testing.T) {
	list := []string{"", "ab"}
	describe := func(c *Codec) { List(c, &list, 2, c.String) }
	data := Encode("test", describe)
	want := "test" + string(rune(Version)) +
		"\x02\x00\x00\x00" + // two strings
		"\x00\x00\x00\x00" + // the empty one
		"\x02\x00\x00\x00ab"
	if string(data[:len(data)-4]) != want {
		t.Errorf("got %q, want %q and a checksum", data, want)
	}

	list = nil
	expect.OK(Decode(data, "test", describe))
	if !slices.Equal(list, []string{"", "ab"}) {
		t.Errorf("read %q", list)
	}

	expect.Error(t, Decode(data, "else", describe), check.ErrFormat, "another type")
	atMostOne := func(c *Codec) { List(c, &list, 1, c.String) }
	expect.Error(t, Decode(data, "test", atMostOne), check.ErrFormat, "damaged")
	data[9]++
	expect.Error(t, Decode(data, "test", describe), check.ErrFormat, "checksum")
}
