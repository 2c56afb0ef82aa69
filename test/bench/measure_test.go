//go:build bench && linux

package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"belay/test/harness"
	"belay/test/internal/apptest"
)

func TestMain(m *testing.M) { harness.Main(m) }

// sample is one run. Memory is the peak proportional set size, in MB.
type sample struct{ seconds, memory, ownMemory float64 }

// measure runs a command that must succeed. It reads the memory of the command and
// its descendants once a second, since each reading slows them a little.
func measure(t *testing.T, cmd *exec.Cmd) (s sample, stdout string) {
	t.Helper()
	var out, log bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &log
	start := time.Now()
	apptest.Must(t, cmd.Start())
	ended := make(chan error)
	go func() {
		err := cmd.Wait()
		s.seconds = time.Since(start).Seconds()
		ended <- err
	}()
	for tick := time.Tick(time.Second); ; {
		select {
		case err := <-ended:
			if err != nil {
				t.Fatalf("%v: %v\n%.4000s\n%.4000s", cmd.Args, err, &out, &log)
			}
			return s, out.String()
		case <-tick:
			s.ownMemory = max(s.ownMemory, pss(cmd.Process.Pid))
			s.memory = max(s.memory, familyPSS(cmd.Process.Pid))
		}
	}
}

func pss(pid int) float64 {
	rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid)) // it may have ended
	_, rest, _ := strings.Cut(string(rollup), "\nPss:")
	kilobytes, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	n, _ := strconv.ParseFloat(kilobytes, 64)
	return n / 1024
}

func familyPSS(pid int) float64 {
	total := pss(pid)
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			n, _ := strconv.Atoi(child)
			total += familyPSS(n)
		}
	}
	return total
}

func median(samples []sample) sample {
	of := func(value func(sample) float64) float64 {
		var values []float64
		for _, s := range samples {
			values = append(values, value(s))
		}
		slices.Sort(values)
		return (values[len(values)/2] + values[(len(values)-1)/2]) / 2
	}
	return sample{
		of(func(s sample) float64 { return s.seconds }),
		of(func(s sample) float64 { return s.memory }),
		of(func(s sample) float64 { return s.ownMemory }),
	}
}
