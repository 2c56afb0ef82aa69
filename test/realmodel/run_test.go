//go:build slow

package realmodel

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"belay/internal/event"
	"belay/test/harness"
)

func TestMain(m *testing.M) {
	harness.Patience = 30 * time.Minute
	harness.Main(m)
}

func TestAWeakModelFailsHonestly(t *testing.T) {
	url, p := serveChat(t, 8192), harness.Tool(t, "greet")

	// No limit on time or tokens is given: the run has to end by itself.
	stream := p.Belay("run", "--json", "--base-url", url, "--model", "smollm2", "--max-attempts", "1", "--max-turns", "2", "--stall-timeout", "30m").Want(4).Stdout
	var types []event.Type
	for line := range strings.Lines(stream) {
		var e event.Event
		if err := json.Unmarshal([]byte(line), &e); err != nil {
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
	if !slices.Contains(types, event.Usage) || slices.Contains(types, event.Landed) || slices.Contains(types, event.Waiting) {
		t.Errorf("events: %v", types)
	}
	p.WantStates("greet=blocked")
}
