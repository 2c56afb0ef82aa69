// Package harness runs the built belay as a user would: in a folder of its own,
// with a clean environment, against a scripted model on loopback.
package harness

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Binary is the belay under test. Main sets it.
var Binary string

// Main is a test package's TestMain. It builds belay, with its crash points,
// unless BELAY_TEST_BINARY names such a build.
func Main(m *testing.M) {
	if Binary = os.Getenv("BELAY_TEST_BINARY"); Binary != "" {
		os.Exit(m.Run())
	}
	dir, err := os.MkdirTemp("", "belay-binary")
	if err != nil {
		panic(err)
	}
	Binary = filepath.Join(dir, "belay")
	code := 1
	if out, err := exec.Command("go", "build", "-tags", "crashpoints", "-ldflags", "-s -w", "-o", Binary, "belay/cmd/belay").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "cannot build belay: %v\n%s", err, out)
	} else {
		code = m.Run()
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

// Process is a belay that has been started.
type Process struct {
	*exec.Cmd
	t              testing.TB
	stdout, stderr buffer
	ended          chan struct{}
}

// Result is how a belay ended. Code is -1 if a signal ended it.
type Result struct {
	Code           int
	Stdout, Stderr string
	t              testing.TB
}

// Start starts belay in the project. The test's end kills it.
func (p *Project) Start(args ...string) *Process {
	p.T.Helper()
	process := &Process{Cmd: exec.Command(Binary, args...), t: p.T, ended: make(chan struct{})}
	process.Dir, process.Env = p.Dir, p.Env
	process.Stdout, process.Stderr, process.WaitDelay = &process.stdout, &process.stderr, 5*time.Second
	if err := process.Start(); err != nil {
		p.T.Fatal(err)
	}
	go func() {
		var exit *exec.ExitError
		if err := process.Cmd.Wait(); err != nil && !errors.As(err, &exit) {
			fmt.Fprintln(&process.stderr, "harness:", err)
		}
		close(process.ended)
	}()
	p.T.Cleanup(func() {
		_ = process.Process.Kill()
		<-process.ended
	})
	return process
}

// Belay runs belay in the project to its end.
func (p *Project) Belay(args ...string) Result {
	p.T.Helper()
	return p.Start(args...).Wait()
}

// Patience is how long a test waits for what must happen.
var Patience = 5 * time.Minute

// Wait fails the test, with belay's goroutines, if it does not end.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(Patience):
		_ = p.Process.Signal(syscall.SIGQUIT)
		<-p.ended
		p.t.Fatalf("belay hangs:\n%s", p.stderr.String())
	}
	return Result{p.ProcessState.ExitCode(), p.stdout.String(), p.stderr.String(), p.t}
}

// Ended is closed when belay has ended.
func (p *Process) Ended() <-chan struct{} { return p.ended }

// Output is all that belay has printed so far.
func (p *Process) Output() string { return p.stdout.String() + p.stderr.String() }

// Until waits for a condition while belay runs.
func (p *Process) Until(what string, holds func() bool) {
	p.t.Helper()
	for deadline := time.After(Patience); !holds(); {
		select {
		case <-p.ended:
			if !holds() {
				p.t.Fatalf("belay ended before %s:\n%s", what, p.Output())
			}
		case <-deadline:
			p.t.Fatalf("waited in vain until %s:\n%s", what, p.Output())
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// Want fails the test unless belay exited with code and printed each text.
func (r Result) Want(code int, texts ...string) Result {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("exit code %d, want %d:\n%s%s", r.Code, code, r.Stdout, r.Stderr)
	}
	Contains(r.t, r.Stdout+r.Stderr, texts...)
	return r
}

// Contains fails the test unless got holds each text.
func Contains(t testing.TB, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Fatalf("want %q in:\n%s", text, got)
		}
	}
}

type buffer struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (b *buffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.Write(data)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.String()
}
