package plot

import (
	"bytes"
	"encoding/xml"
	"strings"
	"unicode"
)

func escaped(text string) string {
	var b bytes.Buffer
	xml.EscapeText(&b, []byte(text))
	return b.String()
}

// measure returns a generous guess at the width of text, as the viewer chooses the font.
func measure(text string, size float64) (width float64) {
	for _, r := range text {
		switch {
		case r > 0x2e7f || strings.ContainsRune("MWmw@%—", r):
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

// wrap breaks text into at most that many lines, between words where it can. The last ends with … if there was more.
func wrap(text string, size, room float64, most int) (lines []string) {
	for rest := strings.Join(strings.Fields(text), " "); rest != ""; {
		end, width := len(rest), 0.0
		for i, r := range rest {
			if width += measure(string(r), size); width > room-size && i > 0 {
				end = i
				break
			}
		}
		if len(lines) == most-1 && end < len(rest) {
			return append(lines, rest[:end]+"…")
		}
		if space := strings.LastIndexByte(rest[:min(end+1, len(rest))], ' '); end < len(rest) && space > 0 {
			end = space
		}
		lines, rest = append(lines, rest[:end]), strings.TrimLeft(rest[end:], " ")
	}
	return lines
}

// clip is wrap for one line.
func clip(text string, size, room float64) string {
	if measure(text, size) <= room {
		return text
	}
	return strings.Join(wrap(text, size, room, 1), "")
}
