//go:build slow

package realmodel

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"belay/internal/event"
)

func TestAWeakModelFailsHonestly(t *testing.T) {
	url := serveChat(t, 8192)
	belay, project := filepath.Join(t.TempDir(), "belay"), t.TempDir()
	if output, err := exec.Command("go", "build", "-o", belay, "belay/cmd/belay").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	list := `[{"id": "greet", "description": "greet.sh prints hello"}]`
	for name, content := range map[string]string{"feature_list.json": list, "init.sh": "#!/bin/sh\n"} {
		if err := os.WriteFile(filepath.Join(project, name), []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "BELAY_STATE_DIR=" + t.TempDir()}
	run := func(args ...string) (stdout []byte, exit int) {
		var stderr bytes.Buffer
		command := exec.CommandContext(t.Context(), belay, append(args, "-C", project, "--json")...)
		command.Env, command.Stderr = env, &stderr
		stdout, _ = command.Output()
		t.Log(stderr.String())
		return stdout, command.ProcessState.ExitCode()
	}

	// No limit on time or tokens: the run has to end by itself.
	stream, exit := run("run", "--base-url", url, "--model", "smollm2", "--max-attempts", "1", "--max-turns", "3")
	var types []event.Type
	for line := range bytes.Lines(stream) {
		var e event.Event
		if err := json.Unmarshal(line, &e); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
		types = append(types, e.Type)
		switch e.Type {
		case event.RunStarted:
			if e.Limits.Tokens == 0 {
				t.Error("no token limit stands in for the unknown price")
			}
		case event.Usage:
			if t.Logf("%+v", *e.Usage); e.Usage.Estimated || e.Usage.Input < 1000 && e.Role == "coder" || e.Cost != nil {
				t.Errorf("%s", line)
			}
		default:
			t.Log(e.Type, e.Message)
		}
	}
	if exit != 4 || !slices.Contains(types, event.Usage) || slices.Contains(types, event.Landed) || slices.Contains(types, event.Waiting) {
		t.Errorf("exit %d after %v", exit, types)
	}
	var counts event.Counts
	status, _ := run("status")
	if err := json.Unmarshal(status, &counts); err != nil || counts != (event.Counts{Total: 1, Blocked: 1}) {
		t.Errorf("%v: %s", err, status)
	}
}
