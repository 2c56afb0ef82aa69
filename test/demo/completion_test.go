package demo_test

import (
	"os/exec"
	"strings"
	"testing"

	"belay/test/harness"
)

func TestCompletionOffersTheIDsThatACommandTakes(t *testing.T) {
	p := harness.New(t, harness.Files{
		"shop/feature_list.json": `[
			{"id": "cart", "description": "A cart\tthat\nadds up", "passes": false},
			{"id": "checkout", "description": "Checkout", "passes": true},
			{"id": "coupons", "description": "Coupons", "passes": false},
			{"id": "c $(echo)", "description": "No shell word", "passes": false}]`,
		"shop/.belay/checks/cart.yaml":    harness.ToolCheck("cart"),
		"shop/.belay/checks/sign-in.yaml": harness.ToolCheck("sign-in"),
		"broken/feature_list.json":        "[{",
	})
	p.Belay("-C", "shop", "drop", "coupons").Want(0)
	for typed, want := range map[string]string{
		"-C shop retry ":             "coupons",
		"-C shop retry --revert ch":  "checkout",
		"-C shop accept ":            "checkout",
		"-C shop drop ":              "cart checkout",
		"-C shop drop cart ":         "",
		"-C shop verify ":            "cart sign-in",
		"-C shop verify cart ":       "sign-in",
		"run -C shop --feature ca":   "cart",
		"-C shop steer --feature ch": "checkout",
		"-C broken drop ":            "",
		"-C nowhere verify ":         "",
		"dem":                        "demo",
	} {
		var offered []string
		for line := range strings.Lines(p.Belay(strings.Split("__complete "+typed, " ")...).Want(0, ":4\n").Stdout) {
			if word, _, _ := strings.Cut(strings.TrimSpace(line), "\t"); word != ":4" {
				offered = append(offered, word)
			}
		}
		if got := strings.Join(offered, " "); got != want {
			t.Errorf("after %q it offers %q, want %q", typed, got, want)
		}
	}
}

func TestCompletionScripts(t *testing.T) {
	p := harness.New(t, nil)
	p.Belay("completion", "zsh").Want(0, "#compdef belay")
	p.Belay("completion", "fish").Want(0, "complete -c belay")
	script := p.Belay("completion", "bash").Want(0).Stdout
	if out, err := exec.Command("bash", "-c", script+"\ncomplete -p belay").CombinedOutput(); err != nil {
		t.Errorf("bash does not load the script: %v\n%s", err, out)
	}
	p.Belay("completion", "tcsh").Want(2, "tcsh")
}
