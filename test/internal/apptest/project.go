// Package apptest runs `belay verify`, and Playwright beside it, on projects that
// are copied from test data. harness.Main builds the binary.
package apptest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"belay/test/harness"
)

// Project is a temporary project with a home and a state directory of its own.
type Project struct {
	Dir string
	Env []string // all that its commands are given
	t   testing.TB
}

// NewProject copies the folder from, which may be "".
func NewProject(t testing.TB, from string) *Project {
	t.Helper()
	p := &Project{Dir: t.TempDir(), t: t}
	p.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "BELAY_STATE_DIR=" + t.TempDir(), "BELAY_BROWSER=" + os.Getenv("BELAY_BROWSER")}
	if from != "" {
		Must(t, os.CopyFS(p.Dir, os.DirFS(from)))
	}
	return p
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Write makes a file in the project, and its folders.
func (p *Project) Write(name, text string) {
	p.t.Helper()
	path := filepath.Join(p.Dir, name)
	Must(p.t, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(p.t, os.WriteFile(path, []byte(text), 0o755))
}

// Read gives a file of the project.
func (p *Project) Read(name string) string {
	p.t.Helper()
	text, err := os.ReadFile(filepath.Join(p.Dir, name))
	Must(p.t, err)
	return string(text)
}

// Command is a program to be run in the project.
func (p *Project) Command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = p.Dir, p.Env
	return cmd
}

// BelayCommand is belay, to be run in the project.
func (p *Project) BelayCommand(args ...string) *exec.Cmd {
	return p.Command(harness.Binary, args...)
}

// Output is what a command left.
type Output struct {
	Code           int
	Stdout, Stderr string
}

func (o Output) String() string { return fmt.Sprintf("exit %d\n%s\n%s", o.Code, o.Stdout, o.Stderr) }

// Run runs a command to its end.
func Run(t testing.TB, cmd *exec.Cmd) Output {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	var exit *exec.ExitError
	if err := cmd.Run(); !errors.As(err, &exit) {
		Must(t, err)
	}
	return Output{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// Belay runs belay in the project.
func (p *Project) Belay(args ...string) Output {
	p.t.Helper()
	return Run(p.t, p.BelayCommand(args...))
}

// Result is one check in the output of verify --json.
type Result struct {
	ID, Status, Message, File string
	Line                      int
	Alone                     bool
	Screenshots               []string
}

// Verify runs verify --json.
func (p *Project) Verify(args ...string) ([]Result, Output) {
	p.t.Helper()
	output := p.Belay(append([]string{"verify", "--json"}, args...)...)
	var report struct{ Checks []Result }
	if err := json.Unmarshal([]byte(output.Stdout), &report); err != nil {
		p.t.Fatalf("verify gave no report: %v\n%s", err, output)
	}
	return report.Checks, output
}

// MustPass replays checks, and wants that many to pass at the first try.
func (p *Project) MustPass(count int, args ...string) {
	p.t.Helper()
	results, output := p.Verify(append([]string{"--retry=false"}, args...)...)
	for _, result := range results {
		if result.Status != "passed" {
			p.t.Errorf("%s: %s\n%s", result.ID, result.Status, result.Message)
		}
	}
	if output.Code != 0 || len(results) != count {
		p.t.Fatalf("verify gave exit %d and %d results, want 0 and %d\n%s", output.Code, len(results), count, strings.TrimSpace(output.Stderr))
	}
}
