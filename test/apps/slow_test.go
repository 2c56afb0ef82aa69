//go:build slow

package apps

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"belay/test/internal/apptest"
)

const todoChecks, boardChecks = 10, 3

func TestTodoMVC(t *testing.T) {
	for _, implementation := range []string{"vanillajs", "backbone", "react", "vue", "knockoutjs", "angularjs", "emberjs", "spine"} {
		t.Run(implementation, func(t *testing.T) {
			apptest.NewProject(t, "testdata/todomvc").MustPass(todoChecks, "--url", apptest.ServeTodoMVC(t, implementation))
		})
	}
}

// boardProject is React under Vite, with an API on SQLite.
func boardProject(t *testing.T) *apptest.Project {
	p := apptest.NewProject(t, "testdata/board")
	modules := apptest.Modules(t, "vite@8.4.5", "react@19.3.1", "react-dom@19.3.1")
	apptest.Must(t, os.Symlink(modules, filepath.Join(p.Dir, "node_modules")))
	p.Write(".belay/config.yaml", p.Read(".belay/config.yaml")+fmt.Sprintf("allow: {read: [%q]}\n", modules))
	return p
}

func TestReactWithADatabaseAndTwoUsers(t *testing.T) { boardProject(t).MustPass(boardChecks) }

// underPlaywright exports a project, and gives each test's failure, or "".
func underPlaywright(t *testing.T, p *apptest.Project, want int) map[string]string {
	t.Helper()
	if output := p.Belay("export", "--playwright", "e2e"); output.Code != 0 {
		t.Fatal(output)
	}
	output := apptest.Run(t, p.Playwright("e2e", "--reporter=json"))
	var report struct {
		Suites []struct {
			Specs []struct {
				Title string
				OK    bool
				Tests []struct {
					Results []struct{ Errors []struct{ Message string } }
				}
			}
		}
	}
	if err := json.Unmarshal([]byte(output.Stdout), &report); err != nil || len(report.Suites) != want {
		t.Fatalf("want a report of %d tests, got %.3000s", want, output)
	}
	failures := map[string]string{}
	for _, suite := range report.Suites {
		spec := suite.Specs[0]
		if failures[spec.Title] = ""; !spec.OK {
			failures[spec.Title] = fmt.Sprint(spec.Tests)
		}
	}
	return failures
}

func TestExportedTestsPass(t *testing.T) {
	pass := func(t *testing.T, p *apptest.Project, want int) {
		for id, failure := range underPlaywright(t, p, want) {
			if failure != "" {
				t.Errorf("%s: %s", id, failure)
			}
		}
	}
	t.Run("pantry", func(t *testing.T) { pass(t, pantryProject(t), pantryChecks) })
	t.Run("board", func(t *testing.T) { pass(t, boardProject(t), boardChecks) })
	t.Run("todomvc", func(t *testing.T) {
		p := apptest.NewProject(t, "testdata/todomvc")
		p.Env = append(p.Env, "BELAY_APP_URL="+apptest.ServeTodoMVC(t, "react"))
		pass(t, p, todoChecks)
	})
}

func TestExportedTestsCatchTheFaults(t *testing.T) {
	p := pantryProject(t)
	seedFaults(t, p)
	for id, failure := range underPlaywright(t, p, len(faults)) {
		if failure == "" {
			t.Errorf("%s passed", id)
		}
	}
}

// TestManyRunsUnderLoad keeps every core busy. BELAY_TEST_RUNS sets the number of runs.
func TestManyRunsUnderLoad(t *testing.T) {
	pantry, board, todo := pantryProject(t), boardProject(t), apptest.NewProject(t, "testdata/todomvc")
	url := apptest.ServeTodoMVC(t, "react")
	for range runtime.NumCPU() {
		// It also ends by itself, should this process be killed.
		spinner := exec.CommandContext(t.Context(), "sh", "-c", "while kill -0 $PPID; do :; done")
		apptest.Must(t, spinner.Start())
		t.Cleanup(func() { _ = spinner.Wait() })
	}
	for run := range apptest.Number(t, "BELAY_TEST_RUNS", 50) {
		t.Log("run", run+1)
		pantry.MustPass(pantryChecks)
		board.MustPass(boardChecks)
		todo.MustPass(todoChecks, "--url", url)
	}
}
