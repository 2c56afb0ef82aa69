//go:build bench && linux

package context_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// step is one call, in no agent's terms. Expect must be in its result.
type step struct {
	Run, Search    string
	Read           string
	Offset, Limit  int
	Edit           string
	Edits          []replacement // in the order of the file
	Write, Content string
	Expect         string
}

type replacement struct {
	Old string `json:"old"`
	New string `json:"new"`
}

type job struct {
	name  string
	goal  string
	files map[string]string
	turns [][]step
}

const errorLine = "ERROR payment worker crashed: connection refused on port 5432"

// thirtyTurns is five rounds of four echoes, a 2 MB log with one error in its middle, and the same 30 KB file.
func thirtyTurns() job {
	var log, file strings.Builder
	for i := 0; log.Len() < 2<<20; i++ {
		if log.Len() >= 1<<20 && log.Len() < 1<<20+len(errorLine) {
			log.WriteString(errorLine + "\n")
		}
		fmt.Fprintf(&log, "INFO request %07d served in %03d ms from cache shard %02d\n", i, i%997, i%64)
	}
	for i := 0; file.Len() < 30<<10; i++ {
		fmt.Fprintf(&file, "export const setting%04d = { enabled: true, weight: %d };\n", i, i*7)
	}
	j := job{name: "30-turn job", goal: "Find why the payment worker stops.", files: map[string]string{"big.log": log.String(), "settings.js": file.String()}}
	for round := range 5 {
		for i := range 4 {
			word := fmt.Sprintf("round-%d-step-%d", round, i)
			j.turns = append(j.turns, []step{{Run: "echo " + word, Expect: word}})
		}
		j.turns = append(j.turns, []step{{Run: "cat big.log"}}, []step{{Run: "cat settings.js"}})
	}
	return j
}

// csvSession works on the copy of encoding/csv that comes with Go.
func csvSession(t *testing.T) job {
	j := job{name: "coding session", goal: "Add Writer.QuoteAll and Reader.MaxFieldSize, with tests.", files: map[string]string{"go.mod": "module csv\n\ngo 1.26\n"}}
	root := strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output())))
	for _, name := range []string{"reader.go", "reader_test.go", "writer.go", "writer_test.go"} {
		j.files[name] = string(must(os.ReadFile(filepath.Join(root, "src/encoding/csv", name))))
	}
	if err := yaml.Unmarshal(must(os.ReadFile("testdata/csv.yaml")), &j.turns); err != nil {
		t.Fatal(err)
	}
	return j
}

// project is a repository with the job's files, ready for either agent.
func (j job) project(t *testing.T) string {
	dir := t.TempDir()
	files := map[string]string{"init.sh": "#!/bin/sh\n", "feature_list.json": fmt.Sprintf(`[{"id": "1", "description": %q, "passes": false}]`, j.goal)}
	for _, set := range []map[string]string{files, j.files} {
		for name, content := range set {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o755); err != nil {
				t.Fatal(err)
			}
		}
	}
	commit := exec.Command("sh", "-c", "git init -q -b main && git add -A && git -c user.name=bench -c user.email=bench@example.com commit -qm start")
	commit.Dir = dir
	if out, err := commit.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return dir
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
