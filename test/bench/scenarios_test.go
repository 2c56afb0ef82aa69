//go:build bench && linux

package bench

import (
	"fmt"
	"strings"

	"belay/test/internal/apptest"
)

// A step is written twice: as a check, and as a person writes it in Playwright.
// The exported tests would be slower, since they copy belay's waits.
type step struct{ check, playwright string }

func goTo() step   { return step{`goto: /`, `await page.goto("/");`} }
func reload() step { return step{`reload: page`, `await page.reload();`} }

func add(title string) step {
	return step{
		fmt.Sprintf("fill: {placeholder: \"What needs to be done?\", value: %q}\n- press: Enter", title),
		fmt.Sprintf(`await page.getByPlaceholder("What needs to be done?").fill(%q); await page.keyboard.press("Enter");`, title),
	}
}

func toggle(title string) step {
	return step{
		fmt.Sprintf(`click: {role: checkbox, within: {role: listitem, text: %q}}`, title),
		fmt.Sprintf(`await page.getByRole("listitem").filter({ hasText: %q }).getByRole("checkbox").click();`, title),
	}
}

func rename(title, to string) step {
	return step{
		fmt.Sprintf("dblclick: {text: %q}\n- fill: {css: \"#todo-list .editing .edit\", value: %q}\n- press: Enter", title, to),
		fmt.Sprintf(`await page.getByText(%q).dblclick(); await page.locator("#todo-list .editing .edit").fill(%q); await page.keyboard.press("Enter");`, title, to),
	}
}

func follow(link string) step {
	return step{fmt.Sprintf(`click: {role: link, name: %q}`, link), fmt.Sprintf(`await page.getByRole("link", { name: %q }).click();`, link)}
}

func click(css string) step {
	return step{fmt.Sprintf(`click: {css: %q}`, css), fmt.Sprintf(`await page.locator(%q).click();`, css)}
}

func count(css string, n int) step {
	return step{fmt.Sprintf(`expect: {css: %q, count: %d}`, css, n), fmt.Sprintf(`await expect(page.locator(%q)).toHaveCount(%d);`, css+":visible", n)}
}

func contains(css, text string) step {
	return step{fmt.Sprintf(`expect: {css: %q, contains: %q}`, css, text), fmt.Sprintf(`await expect(page.locator(%q)).toContainText(%q);`, css, text)}
}

// scenario is the nth check: one of eight things that people do with a to-do list.
func scenario(n int) []step {
	const items, left = "#todo-list li", "#todo-count"
	a, b := fmt.Sprint("milk ", n), fmt.Sprint("eggs ", n)
	return [][]step{
		{goTo(), add(a), contains(items, a), contains(left, "1 item left")},
		{goTo(), add(a), add(b), count(items, 2), contains(left, "2 items left")},
		{goTo(), add(a), toggle(a), count(items+".completed", 1), contains(left, "0 items left")},
		{goTo(), add(a), rename(a, b), contains(items, b)},
		{goTo(), add(a), add(b), toggle(a), follow("Active"), count(items, 1), contains(items, b)},
		{goTo(), add(a), add(b), toggle(b), click("#clear-completed"), count(items+".completed", 0), contains(items, a)},
		{goTo(), add(a), count(items, 1), reload(), contains(items, a)},
		{goTo(), add(a), add(b), click("#toggle-all"), count(items+".completed", 2)},
	}[n%8]
}

func writeChecks(p *apptest.Project, checks int) {
	for n := range checks {
		var text strings.Builder
		for _, s := range scenario(n) {
			fmt.Fprintf(&text, "- %s\n", s.check)
		}
		p.Write(fmt.Sprintf(".belay/checks/%05d.yaml", n), text.String())
	}
}

// writeSpecs puts ten tests in a file, which Playwright loads faster than one.
func writeSpecs(p *apptest.Project, folder string, checks int) {
	for first := 0; first < checks; first += 10 {
		var text strings.Builder
		text.WriteString("const { test, expect } = require(\"@playwright/test\");\n")
		for n := first; n < min(first+10, checks); n++ {
			fmt.Fprintf(&text, "test(\"%05d\", async ({ page }) => {\n", n)
			for _, s := range scenario(n) {
				fmt.Fprintf(&text, "  %s\n", s.playwright)
			}
			text.WriteString("});\n")
		}
		p.Write(fmt.Sprintf("%s/%05d.spec.js", folder, first), text.String())
	}
}

// pageLoads counts the documents that the checks load.
func pageLoads(checks int) (loads int) {
	for n := range checks {
		for _, s := range scenario(n) {
			if s == goTo() || s == reload() {
				loads++
			}
		}
	}
	return loads
}
