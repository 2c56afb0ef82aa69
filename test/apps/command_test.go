package apps

import (
	"encoding/xml"
	"fmt"
	"image/color"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"belay/test/internal/apptest"
)

// withChecks is a project of checks, given as id, text, id, text.
func withChecks(t *testing.T, checks ...string) *apptest.Project {
	p := apptest.NewProject(t, "")
	for i := 0; i < len(checks); i += 2 {
		p.Write(".belay/checks/"+checks[i]+".yaml", checks[i+1])
	}
	return p
}

func expect(t *testing.T, output apptest.Output, code int, parts ...string) {
	t.Helper()
	if output.Code != code {
		t.Errorf("want exit %d, got %s", code, output)
	}
	for _, part := range parts {
		if !strings.Contains(output.Stdout+output.Stderr, part) {
			t.Errorf("want %q in %s", part, output)
		}
	}
}

func TestCommandChecksNeedNoBrowserOrList(t *testing.T) {
	p := withChecks(t, "good", "- run: {command: echo hi, contains: hi}", "bad", `- run: printf '\033[2J<a>]]>'; exit 3`)
	p.Env = append(p.Env, "BELAY_BROWSER=/no/such/browser")
	expect(t, p.Belay("verify", "good", ".belay/checks/good.yaml"), 0, "\n1 passed in")

	output := p.Belay("verify", "--junit", "out/results.xml")
	expect(t, output, 4, "FAIL  bad", ".belay/checks/bad.yaml:1", "1 passed, 1 failed")
	if strings.Contains(output.Stdout, "\033") {
		t.Errorf("an escape reached the terminal: %q", output.Stdout)
	}
	var junit struct {
		Failures int `xml:"failures,attr"`
		Cases    []struct {
			Name    string `xml:"name,attr"`
			Failure string `xml:"failure"`
		} `xml:"testsuite>testcase"`
	}
	apptest.Must(t, xml.Unmarshal([]byte(p.Read("out/results.xml")), &junit))
	if junit.Failures != 1 || len(junit.Cases) != 2 || junit.Cases[0].Name != "bad" || !strings.Contains(junit.Cases[0].Failure, "<a>]]>") {
		t.Errorf("the JUnit report holds %+v", junit)
	}
}

func TestBadInputRunsNothing(t *testing.T) {
	p := withChecks(t, "cart", "- run: touch ran", "typo", "steps:\n  - clik: Save")
	expect(t, p.Belay("verify"), 2, ".belay/checks/typo.yaml:2", `"click"`)
	expect(t, p.Belay("verify", "crat"), 2, `did you mean "cart"?`)
	expect(t, p.Belay("verify", "cart", "--url", "ftp://localhost"), 2, "hint:")
	expect(t, p.Belay("verify", "cart", "--workers", "-1"), 2, "workers")
	expect(t, p.Belay("verify", "cart", "--junit", ".belay"), 2, "JUnit")
	expect(t, p.Belay("export"), 2, "--playwright")
	expect(t, p.Belay("export", "--playwright", "e2e"), 2, "typo.yaml:2")
	if entries, _ := os.ReadDir(p.Dir); len(entries) != 1 {
		t.Errorf("the project now holds %v", entries)
	}
	expect(t, withChecks(t).Belay("verify"), 2, "no checks")
}

func TestAnAppThatDoesNotStartIsAnError(t *testing.T) {
	p := withChecks(t, "home", "- http: /")
	p.Write("init.sh", "echo the database is missing; exit 1")
	results, output := p.Verify()
	expect(t, output, 1, "the database is missing")
	if len(results) != 1 || results[0].Status != "error" {
		t.Errorf("got %+v", results)
	}
}

func TestOnlyBuiltFeaturesAreVerifiedUnlessNamed(t *testing.T) {
	p := withChecks(t, "done", "- run: true", "planned", "- run: false", "dropped", "- run: false", "loose", "- run: true")
	p.Write("feature_list.json", `[{"id": "done", "description": "a", "passes": true}, {"id": "planned", "description": "b"}, {"id": "dropped", "description": "c", "passes": true}]`)
	p.Write(".belay/evidence/dropped.json", `{"version": 1, "id": "dropped", "dropped": true}`)
	expect(t, p.Belay("verify"), 0, "not built yet: planned", "dropped: dropped", "2 passed, 2 left out")
	expect(t, p.Belay("verify", "planned", "--retry=false"), 4)

	p.Write("feature_list.json", "{")
	expect(t, p.Belay("verify", "loose"), 0, "without the feature list")
}

func TestWhatFailedLastTimeRunsFirst(t *testing.T) {
	p := withChecks(t, "a", "- run: printf a >> order", "b", "- run: printf b >> order", "c", "- run: printf c >> order; false")
	p.Belay("verify", "--workers=1", "--retry=false")
	p.Write(".belay/checks/b.yaml", "- run: printf B >> order")
	p.Belay("verify", "--workers=1", "--retry=false")
	if order := p.Read("order"); order != "abccBa" {
		t.Errorf("the checks ran in the order %s", order)
	}
}

func TestADisturbedCheckRunsAloneFromThenOn(t *testing.T) {
	p := withChecks(t, "a", `- run: touch "$BELAY_DATA_DIR/row"`, "b", `- run: printf b >> runs; test ! -e "$BELAY_DATA_DIR/row"`)
	expect(t, p.Belay("verify", "--workers=1"), 0, "other checks disturb it")
	p.Write("runs", "")
	p.MustPass(2, "--workers=1")
	if runs := p.Read("runs"); runs != "b" {
		t.Errorf("it ran %d times", len(runs))
	}
}

func TestAFailureAtAURLExplainsItself(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `<!doctype html><button>Save draft</button><script>console.error("no cart")</script>`)
	}))
	defer server.Close()
	p := withChecks(t, "save", "- goto: /\n- expect: {role: button, name: Save drafts, timeout: 1s}")
	p.Write("init.sh", "exit 1")
	results, output := p.Verify("--url", server.URL, "--retry=false")
	expect(t, output, 4, "save.yaml:2", `Save draft\"`, "no cart")
	if len(results[0].Screenshots) == 0 {
		t.Fatal("no screenshot")
	}
	_, err := os.Stat(results[0].Screenshots[0])
	apptest.Must(t, err)
}

func TestSecretsStayOutOfTheResults(t *testing.T) {
	const secret = "q7Zk2Lm9Xw4Rt8Vb3Np6"
	p := withChecks(t, "a", "- run: cat .env; exit 1")
	p.Write(".env", "MAIL_TOKEN="+secret)
	p.Write(".belay/config.yaml", "copy: [.env]")
	for _, script := range []string{"true", "cat .env; exit 1"} {
		p.Write("init.sh", script)
		output := p.Belay("verify", "--json", "--junit", "results.xml")
		for _, text := range []string{output.String(), p.Read("results.xml"), p.Belay("verify").String()} {
			if strings.Contains(text, secret) || !strings.Contains(text, "MAIL_TOKEN") {
				t.Errorf("with init.sh %q: %s", script, text)
			}
		}
	}
}

func TestAScreenshotStepLeavesAPicture(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `<!doctype html><body style="margin: 0; height: 2000px; background: #0f0">Tall`)
	}))
	defer server.Close()
	const plain = "- goto: /\n- expect: Tall\n"
	p := withChecks(t, "a", plain, "b", plain+"- screenshot: {name: whole, full_page: true}")
	expect(t, p.Belay("verify", "--url", server.URL), 0, "screenshot: ", "01-whole.png")
	results, _ := p.Verify("--url", server.URL)
	if len(results[0].Screenshots) > 0 || len(results[1].Screenshots) == 0 {
		t.Fatalf("%+v", results)
	}
	file, err := os.Open(results[1].Screenshots[0])
	apptest.Must(t, err)
	defer func() { _ = file.Close() }()
	picture, err := png.Decode(file)
	apptest.Must(t, err)
	if corner := color.RGBAModel.Convert(picture.At(1279, 1999)); corner != (color.RGBA{G: 255, A: 255}) {
		t.Errorf("%v, with a corner of %v", picture.Bounds(), corner)
	}
}

func TestExportKeepsTheUsersFiles(t *testing.T) {
	p := withChecks(t, "a", "- run: echo one", "b", "- run: echo one")
	expect(t, p.Belay("export", "--playwright", "e2e"), 0, "2 checks")
	p.Write("e2e/a.spec.js", "mine")
	p.Write(".belay/checks/b.yaml", "- run: echo two")
	expect(t, p.Belay("export", "--playwright", "e2e"), 0, "e2e/a.spec.js is yours")
	if a, b := p.Read("e2e/a.spec.js"), p.Read("e2e/b.spec.js"); a != "mine" || !strings.Contains(b, `app.run("echo two"`) {
		t.Errorf("a is %q, and b is %q", a, b)
	}
	expect(t, p.Belay("export", "--schema"), 0, `"$schema"`)
}
