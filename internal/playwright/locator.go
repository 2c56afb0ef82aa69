package playwright

import (
	"fmt"
	"strings"

	"belay/internal/check"
)

// locator is a Playwright locator for the visible matches of l, in any frame.
func locator(l check.Locator) string { return narrowed(l, ".filter({ visible: true })") }

func narrowed(l check.Locator, filter string) string {
	scope := "user.view"
	if l.Within != nil {
		if scope = locator(*l.Within); strings.Contains(l.Within.CSS, "iframe") {
			scope += ".contentFrame()"
		}
	}
	var exact options
	exact.add(l.Exact, "exact", true)
	var finders []string
	find := func(value, finder string) {
		if value != "" {
			finders = append(finders, finder)
		}
	}
	var role options
	role.text("name", l.Name)
	role.add(l.Exact && l.Name != "", "exact", true)
	find(l.Role, call("getByRole", role, text(l.Role)))
	find(l.CSS, call("locator", nil, escapedText("css="+l.CSS, "inCSS")))
	find(l.TestID, call("getByTestId", nil, text(l.TestID)))
	find(l.Label, call("getByLabel", exact, text(l.Label)))
	find(l.Placeholder, call("getByPlaceholder", exact, text(l.Placeholder)))
	if l.Role == "" {
		find(l.Name, call("locator", nil, call("user.named", exact, text(l.Name))))
	}

	result := scope + "."
	if len(finders) == 0 {
		result += call("getByText", exact, text(l.Text))
	} else {
		result += finders[0]
		for _, finder := range finders[1:] {
			result += ".and(user.page." + finder + ")"
		}
		if l.Text != "" && l.Exact {
			result += ".filter({ hasText: whole(" + text(l.Text) + ") })"
		} else if l.Text != "" {
			result += ".filter({ hasText: " + text(l.Text) + " })"
		}
	}
	if result += filter; l.Nth != nil {
		result += fmt.Sprintf(".nth(%d)", *l.Nth)
	}
	return result
}
