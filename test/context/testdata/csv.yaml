# Model-written: a coding session on a copy of Go's encoding/csv, which adds Writer.QuoteAll
# and Reader.MaxFieldSize. Each entry is one turn; its calls are replayed with real tools.
- [{run: "ls -la && cat go.mod && git log --oneline | head -3"}]
- [{search: "TrimLeadingSpace|LazyQuotes|UseCRLF"}]
- [{read: reader.go}, {read: writer.go}]
- [{search: "^(func|type|var) "}]
- [{read: writer_test.go}]
- [{read: reader_test.go}]
- [{run: "go test -v ./...", expect: PASS}]
- - edit: writer_test.go
    edits:
      - old: "\tUseCRLF bool\n"
        new: "\tUseCRLF bool\n\tQuoteAll bool\n"
      - old: "}{\n"
        new: "}{\n\t{Input: [][]string{{\"a\", \"\", `b\"c`}}, Output: `\"a\",\"\",\"b\"\"c\"` + \"\\n\", QuoteAll: true},\n"
      - old: "\t\tf.UseCRLF = tt.UseCRLF\n"
        new: "\t\tf.UseCRLF = tt.UseCRLF\n\t\tf.QuoteAll = tt.QuoteAll\n"
- [{run: "go test -run TestWrite ./...", expect: "f.QuoteAll undefined"}]
- - edit: writer.go
    edits:
      - old: "\tw       *bufio.Writer\n"
        new: "\tQuoteAll bool // True to quote every field, even an empty one\n\tw *bufio.Writer\n"
      - old: "\t\tif !w.fieldNeedsQuotes(field) {\n"
        new: "\t\tif !w.QuoteAll && !w.fieldNeedsQuotes(field) {\n"
- [{run: "gofmt -w . && go test -run TestWrite ./...", expect: "ok  "}]
- - write: limit_test.go
    content: |
      package csv

      import (
      	"errors"
      	"strings"
      	"testing"
      )

      func TestMaxFieldSize(t *testing.T) {
      	for input, want := range map[string]error{
      		"abcd,efgh\n":           nil,
      		"abcde\n":               ErrFieldSize,
      		"a,\"b\"\"cd\"\n":       nil,
      		"a,\"bc\nde\"\n":        ErrFieldSize,
      		"\"never\nclosed\nat\n": ErrFieldSize,
      	} {
      		r := NewReader(strings.NewReader(input))
      		r.MaxFieldSize = 4
      		if _, err := r.ReadAll(); !errors.Is(err, want) {
      			t.Errorf("%q: got %v, want %v", input, err, want)
      		}
      	}
      }
- [{search: "fieldIndexes"}]
- - edit: reader.go
    edits:
      - old: "\tErrFieldCount = errors.New(\"wrong number of fields\")\n"
        new: "\tErrFieldCount = errors.New(\"wrong number of fields\")\n\tErrFieldSize = errors.New(\"field is too large\")\n"
      - old: "\tReuseRecord bool\n"
        new: "\tReuseRecord bool\n\n\t// MaxFieldSize, if positive, is the most bytes that a field may hold.\n\tMaxFieldSize int\n"
      - old: "\t\tdst[i] = str[preIdx:idx]\n"
        new: "\t\tdst[i] = str[preIdx:idx]\n\t\tif err == nil && r.MaxFieldSize > 0 && len(dst[i]) > r.MaxFieldSize {\n\t\t\tp := r.fieldPositions[i]\n\t\t\terr = &ParseError{StartLine: recLine, Line: p.line, Column: p.col, Err: ErrFieldSize}\n\t\t}\n"
- [{run: "gofmt -w . && go test -v ./...", expect: "--- FAIL: TestMaxFieldSize"}]
- [{read: reader.go, offset: 360, limit: 115}]
- - edit: reader.go
    edits:
      - old: "\t\t\tfieldPos := pos\n"
        new: "\t\t\tfieldPos, fieldStart := pos, len(r.recordBuffer)\n"
      - old: "\t\t\t\t\tpos.col += len(line)\n"
        new: "\t\t\t\t\t// Stop here, or a quote that is never closed would take in the whole input.\n\t\t\t\t\tif r.MaxFieldSize > 0 && len(r.recordBuffer)-fieldStart > r.MaxFieldSize {\n\t\t\t\t\t\terr = &ParseError{StartLine: recLine, Line: fieldPos.line, Column: fieldPos.col, Err: ErrFieldSize}\n\t\t\t\t\t\tbreak parseField\n\t\t\t\t\t}\n\t\t\t\t\tpos.col += len(line)\n"
- [{run: "go test -v ./...", expect: "--- PASS: TestMaxFieldSize"}]
- [{read: reader.go}]
- [{run: "gofmt -l . ; git diff", expect: "+\tMaxFieldSize int"}]
- [{run: "go test -count=1 ./... && git status --short", expect: "ok  "}]
