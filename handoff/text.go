package handoff

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

func isPlain(word string) bool {
	return word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._/-") == ""
}

// label shows an id so that it cannot be mistaken for the text around it.
func label(id string) string {
	if isPlain(id) {
		return id
	}
	return strings.ReplaceAll(strconv.Quote(id), "·", `\u00b7`)
}

// head is the start of text within limit bytes, in whole characters.
func head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:max(limit, 0)]
}

// tail is the end of text within limit bytes, in whole lines where it has any.
func tail(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	text = text[len(text)-max(limit, 0):]
	if _, lines, ok := strings.Cut(text, "\n"); ok && len(lines) > limit/2 {
		return lines
	}
	return strings.ToValidUTF8(text, "")
}

func oneLine(text string, limit int) string {
	text = strings.Join(strings.Fields(printable(text)), " ")
	if len(text) > limit {
		return head(text, limit-len("…")) + "…"
	}
	return text
}

// clip keeps both ends of text within limit bytes, and says where the rest is.
func clip(text string, limit int, where string) string {
	if len(text) <= limit {
		return text
	}
	if where != "" {
		where = "; " + where
	}
	room := max(limit-len(where)-40, 0)
	start, end := head(text, room*2/3), tail(text, room/3)
	return fmt.Sprintf("%s\n[%d bytes left out%s]\n%s", start, len(text)-len(start)-len(end), where, end)
}

// printable makes every line end \n, and drops the other control characters but tabs.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case strings.ContainsRune("\n\r\v\f\u0085\u2028\u2029", r):
			return '\n'
		case r != '\t' && unicode.IsControl(r):
			return -1
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// quote sets text as a Markdown quotation, in which no line can pass for a heading or an entry.
func quote(text string) string {
	lines := strings.Split(strings.TrimSpace(printable(text)), "\n")
	for i, line := range lines {
		if content := strings.TrimLeft(line, " "); isMarkup(strings.TrimLeft(content, `\`)) {
			line = line[:len(line)-len(content)] + `\` + content
		}
		if lines[i] = "> " + line; line == "" {
			lines[i] = ">"
		}
	}
	return strings.Join(lines, "\n")
}

// unquote undoes quote, and leaves lines that are not quoted as they are.
func unquote(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for i, line := range lines {
		line, quoted := strings.CutPrefix(line, ">")
		if !quoted {
			continue
		}
		line = strings.TrimPrefix(line, " ")
		if content := strings.TrimLeft(line, " "); strings.HasPrefix(content, `\`) && isMarkup(strings.TrimLeft(content, `\`)) {
			line = line[:len(line)-len(content)] + content[1:]
		}
		lines[i] = line
	}
	return strings.Join(lines, "\n")
}

// isMarkup reports whether a line would make a heading, or open a block of HTML.
func isMarkup(line string) bool {
	return line != "" && (line[0] == '#' || line[0] == '<' || strings.Trim(line, "=- \t") == "")
}
