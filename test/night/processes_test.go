//go:build linux

package night

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "belay/test/harness"
)

// process is known by its start time too, since numbers are used again.
type process struct {
	pid           int
	name, started string
}

func inspect(pid int) (p process, alive bool) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	head, rest, _ := strings.Cut(string(stat), ") ")
	fields := strings.Fields(rest)
	if err != nil || len(fields) < 20 || fields[0] == "Z" || fields[0] == "X" {
		return p, false
	}
	_, name, _ := strings.Cut(head, "(")
	return process{pid, name, fields[19]}, true
}

func (p process) alive() bool {
	now, alive := inspect(p.pid)
	return alive && now.started == p.started
}

func (p process) signal(signal syscall.Signal) {
	if p.alive() {
		_ = syscall.Kill(p.pid, signal)
	}
}

// below lists the descendants of a process that the test started, parents first.
func below(pid int) (found []process) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(text)) {
			child, _ := strconv.Atoi(field)
			if p, alive := inspect(child); alive {
				found = append(append(found, p), below(child)...)
			}
		}
	}
	return found
}

func named(name string, among []process) []process {
	return slices.DeleteFunc(slices.Clone(among), func(p process) bool { return p.name != name })
}

func living(among []process) []process {
	return slices.DeleteFunc(slices.Clone(among), func(p process) bool { return !p.alive() })
}

// untilAsleep waits until n of belay's descendants are sleep, and returns them all.
func untilAsleep(t *testing.T, run *Process, n int) (family []process) {
	t.Helper()
	run.Until("its commands sleep", func() bool {
		family = below(run.Process.Pid)
		return len(named("sleep", family)) >= n
	})
	t.Cleanup(func() {
		for _, p := range family {
			p.signal(syscall.SIGKILL)
		}
	})
	return family
}

// cutPower kills belay with all that it has started, so that nothing tidies up.
func cutPower(run *Process) {
	if run.Process.Signal(syscall.SIGSTOP) != nil {
		return
	}
	family := below(run.Process.Pid)
	for _, p := range family {
		p.signal(syscall.SIGKILL)
	}
	_ = run.Process.Kill()
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

// memory reads a figure such as VmRSS, in MiB.
func memory(pid int, figure string) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), figure+":")
	var kilobytes float64
	_, _ = fmt.Sscan(rest, &kilobytes)
	return kilobytes / 1024
}
