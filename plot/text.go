package plot

import (
	"bytes"
	"encoding/xml"
	"strings"
	"unicode"
)

// escaped returns text as it must be written in XML.
func escaped(text string) string {
	var b bytes.Buffer
	xml.EscapeText(&b, []byte(text))
	return b.String()
}

// textWidth returns a generous guess at the width of text in a font of that size, as the viewer chooses the font.
func textWidth(text string, size float64) (width float64) {
	const firstEastAsian = 0x2e80
	for _, r := range text {
		switch {
		case r >= firstEastAsian || strings.ContainsRune("MWmw@%—", r):
			width += size
		case strings.ContainsRune(" iljtfr.,:;'!|()-", r):
			width += 0.4 * size
		case unicode.IsUpper(r):
			width += 0.78 * size
		default:
			width += 0.64 * size
		}
	}
	return width
}

// wrap breaks text into at most maxLines that fit the room, between
// words where it can. The last line ends with … if there was more.
func wrap(text string, size, room float64, maxLines int) (lines []string) {
	rest := strings.Join(strings.Fields(text), " ")
	for rest != "" {
		end := fittingPrefix(rest, size, room-size) // which leaves room for the …
		if end == len(rest) {
			return append(lines, rest)
		}
		if len(lines) == maxLines-1 {
			return append(lines, rest[:end]+"…")
		}
		if space := strings.LastIndexByte(rest[:end+1], ' '); space > 0 {
			end = space
		}
		lines = append(lines, rest[:end])
		rest = strings.TrimLeft(rest[end:], " ")
	}
	return lines
}

// fittingPrefix returns how many bytes of text fit the room. The first character always does.
func fittingPrefix(text string, size, room float64) int {
	width := 0.0
	for i, r := range text {
		width += textWidth(string(r), size)
		if width > room && i > 0 {
			return i
		}
	}
	return len(text)
}

// clip shortens text to one line that fits the room.
func clip(text string, size, room float64) string {
	if textWidth(text, size) <= room {
		return text
	}
	return strings.Join(wrap(text, size, room, 1), "")
}
