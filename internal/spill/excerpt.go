package spill

import (
	"fmt"
	"os"
	"strings"
	"unicode/utf8"
)

const (
	excerptSize = 5 << 10
	largestJSON = 4 << 20
)

// excerpt is what the model sees of an output that was too long.
func (c *Capture) excerpt(path string, limit int) string {
	if limit <= Threshold {
		limit = min(limit, excerptSize)
	}
	where := c.whereabouts(path)
	room := max(0, limit-len(where)-140)
	lines := c.lines
	if !strings.HasSuffix(c.tail, "\n") {
		lines++
	}
	if outline, ok := c.asJSON(path, room*3/4); ok {
		text := fmt.Sprintf("%s\n[JSON of %s, shortened at each …. %s]\n", outline, Size(c.total), where)
		return text + labelled(c.faults.render(1, lines, room/4))
	}
	head, tail := Head(c.head, room/4), Tail(c.tail, room*2/5)
	first := strings.Count(head, "\n") + 1
	last := max(first, lines-strings.Count(strings.TrimSuffix(tail, "\n"), "\n")-1)
	faults := c.faults.render(first, last, room-len(head)-len(tail))
	if faults != "" {
		faults = labelled(faults) + "[the end:]\n"
	}
	return fmt.Sprintf("%s\n[lines %d-%d of %d are left out (%s in all). %s]\n%s%s",
		strings.TrimSuffix(head, "\n"), first, last, lines, Size(c.total), where, faults, tail)
}

func labelled(faults string) string {
	if faults == "" {
		return ""
	}
	return "[lines that look like errors:]\n" + faults
}

func (c *Capture) whereabouts(path string) string {
	switch {
	case path == "":
		return fmt.Sprintf("It could not be stored (%s); ask for less", Clip(c.fileErr.Error(), 200))
	case c.binary:
		return "This is binary data: redirect it to a file instead. Its readable part: " + path
	case c.gap > 0:
		return fmt.Sprintf("Too much to keep: its first %d lines, errors and end are in %s", c.gap-1, path)
	}
	return "Read or search the whole in " + path
}

func (c *Capture) asJSON(path string, limit int) (string, bool) {
	start := strings.TrimSpace(c.head)
	if path == "" || c.stored > largestJSON || (!strings.HasPrefix(start, "{") && !strings.HasPrefix(start, "[")) {
		return "", false
	}
	whole, err := os.ReadFile(path)
	if err != nil {
		return "", false
	}
	return outline(whole, limit)
}

// Head is the start of text within limit bytes, in whole lines unless that wastes half of it.
func Head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	text = wholeRunes(text, limit)
	if i := strings.LastIndexByte(text, '\n'); i >= limit/2 {
		return text[:i+1]
	}
	return text
}

// Tail is Head for the end of text.
func Tail(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	text = text[len(text)-max(0, limit):]
	if i := strings.IndexByte(text, '\n'); i >= 0 && i < limit/2 {
		return text[i+1:]
	}
	for text != "" && !utf8.RuneStart(text[0]) {
		text = text[1:]
	}
	return text
}

// Clip cuts text to limit bytes, and marks the cut.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return wholeRunes(text, limit-len("…")) + "…"
}

// Line is text on one line of at most limit bytes.
func Line(text string, limit int) string {
	return Clip(strings.Join(strings.Fields(Clip(text, 4*limit)), " "), limit)
}

// wholeRunes cuts text, which is longer than limit, at the start of a character.
func wholeRunes(text string, limit int) string {
	limit = max(0, limit)
	for back := 0; back < utf8.UTFMax && limit > 0 && !utf8.RuneStart(text[limit]); back++ {
		limit--
	}
	return text[:limit]
}

// Size is a number of bytes in words.
func Size(bytes int64) string {
	switch {
	case bytes >= 1<<30:
		return fmt.Sprintf("%.1f GB", float64(bytes)/(1<<30))
	case bytes >= 1<<20:
		return fmt.Sprintf("%.1f MB", float64(bytes)/(1<<20))
	case bytes >= 10<<10:
		return fmt.Sprintf("%d KB", bytes>>10)
	}
	return fmt.Sprintf("%d bytes", bytes)
}
