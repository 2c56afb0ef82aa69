package apps

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/test/internal/apptest"
)

// A fault replaces right with wrong in the pantry's pages, or is known to its server
// by name. check must then fail at the step that holds the text in step.
type fault struct{ check, step, right, wrong string }

var faults = map[string]fault{
	"button-never-disabled": {"add", "enabled: false", "<button disabled>", "<button>"},
	"button-never-enabled":  {"add", "click:", "!event.target.value.trim()", "true"},
	"button-covered":        {"add", "click:", "<button disabled>Add</button>", `<span style="position: relative"><button disabled>Add</button><i style="position: absolute; inset: -9px"></i></span>`},
	"two-buttons":           {"add", "click:", "<button disabled>Add</button>", "<button disabled>Add</button><button>Add</button>"},
	"shortcut-dead":         {"add", "focused:", `event.key === "k"`, `event.key === "j"`},
	"markup-not-escaped":    {"add", "equals:", "title.textContent =", "title.innerHTML ="},
	"list-invisible":        {"add", "equals:", "li { padding: 6px; }", "li { visibility: hidden; }"},
	"field-not-cleared":     {"add", `value: ""`, "event.target.reset();", ""},
	"uncaught-exception":    {"add", "", "event.target.reset();", "event.target.reset(); event.missing.field;"},
	"any-password":          {check: "password", step: "wrong password"},
	"password-shown":        {"password", "attr:", `type="password"`, `type="text"`},
	"open-api":              {check: "password", step: "status: 401"},
	"count-ignores-bought":  {"buy", "1 left", "${open.length} left", "${items.length} left"},
	"box-forgets":           {"buy", "checked:", "box.checked = item.bought;", ""},
	"no-strike-through":     {"buy", "style:", "line-through", "underline"},
	"filter-dead":           {"buy", "contains: eggs", `=== "open"`, `=== "none"`},
	"deletes-the-others":    {"delete", "not_contains:", "other.id !== item.id", "other.id === item.id"},
	"slow-leak":             {check: "privacy", step: "count: 0"},
	"drop-ignored":          {"arrange", "nth: 0", "[dragged, item]", "[item, dragged]"},
	"rename-ignored":        {"arrange", "nth: -1", `prompt("New name", item.title) ??`, `prompt("New name", item.title) &&`},
	"import-one-line":       {"files", "count: 2", `split("\n")`, `split(",")`},
	"export-skips-a-row":    {check: "files", step: "cmp"},
	"not-live":              {"live", "contains: jam", "{ onmessage: load }", "{}"},
	"only-in-memory":        {check: "restart", step: "contains: salt"},
	"spinner-stays":         {"network", "count: 0", `$("#loading").hidden = true;`, ""},
	"error-swallowed":       {"network", "went wrong", `$("#problem").hidden = false;`, ""},
	"back-dead":             {"routes", "name: Sign in", `addEventListener("popstate", route);`, ""},
	"title-stale":           {"routes", "title:", `"About Pantry"`, `"Pantry"`},
	"shadow-counter-stuck":  {"widgets", "equals: 3", "output.textContent++", "output.textContent"},
	"frame-button-dead":     {"widgets", "Buy in season", "onclick=\"document", "onblur=\"document"},
	"notes-not-kept":        {"widgets", "equals: no nuts", "localStorage.notes =", "window.notes ="},
	"page-gone":             {check: "looks", step: "goto:"},
	"date-in-utc":           {"looks", "February", `dateStyle: "long"`, `dateStyle: "long", timeZone: "UTC"`},
	"no-dark-mode":          {"looks", "background-color", "prefers-color-scheme: dark", "print"},
	"overflows-a-phone":     {"looks", "scrollWidth", "#notes { min-height", "#notes { width: 600px; min-height"},
	"wrong-status":          {check: "values", step: "status: 201"},
}

const pantryChecks = 14

func TestSoundAppPassesEveryCheck(t *testing.T) {
	pantryProject(t).MustPass(pantryChecks)
}

func TestEachSeededFaultFailsItsCheck(t *testing.T) {
	p := pantryProject(t)
	lines := seedFaults(t, p)
	results, output := p.Verify("--retry=false")
	if output.Code != 4 || len(results) != len(faults) {
		t.Fatalf("want exit 4 and %d results, got %s", len(faults), output)
	}
	for _, result := range results {
		if line := lines[result.ID]; result.Status != "failed" {
			t.Errorf("%s: %s, want failed\n%s", result.ID, result.Status, result.Message)
		} else if line > 0 && (result.Line != line || !strings.Contains(result.File, "checks")) {
			t.Errorf("%s failed at the wrong step, want line %d\n%s", result.ID, line, result.Message)
		}
	}
}

// seedFaults replaces the project's checks with one for each fault, and gives the
// line where each must fail. Only that step is made impatient, so a busy machine
// cannot make another fail in its place.
func seedFaults(t *testing.T, p *apptest.Project) map[string]int {
	t.Helper()
	pages := p.Read("public/index.html") + p.Read("public/app.js") + p.Read("public/tips.html")
	checks, lines := map[string]string{}, map[string]int{}
	for name, f := range faults {
		if !strings.Contains(pages, f.right) {
			t.Fatalf("%s: the app has no %q", name, f.right)
		}
		var steps []string
		for step := range strings.Lines("- as: default\n" + p.Read(".belay/checks/"+f.check+".yaml")) {
			if f.step != "" && lines[name] == 0 && strings.Contains(step, f.step) {
				lines[name] = len(steps) + 1
				steps = append(steps, step, "  timeout: 500ms\n")
			} else if steps = append(steps, step); strings.HasPrefix(step, "- as:") {
				steps = append(steps, fmt.Sprintf("- http: /fault/%s\n", name))
			}
		}
		if f.step != "" && lines[name] == 0 {
			t.Fatalf("%s: the check has no %q", name, f.step)
		}
		checks[name] = strings.Join(steps, "")
	}
	apptest.Must(t, os.RemoveAll(filepath.Join(p.Dir, ".belay/checks")))
	for name, text := range checks {
		p.Write(".belay/checks/"+name+".yaml", text)
	}
	return lines
}
