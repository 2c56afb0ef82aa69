package apptest

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"belay/verify"
)

// Modules installs npm packages into a cache folder, once, and gives their node_modules.
func Modules(t testing.TB, packages ...string) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	Must(t, err)
	sum := sha256.Sum256([]byte(strings.Join(packages, " ")))
	dir := filepath.Join(cmp.Or(os.Getenv("BELAY_TEST_CACHE"), filepath.Join(cache, "belay-test")), fmt.Sprintf("%x", sum[:6]))
	modules := filepath.Join(dir, "node_modules")
	if _, err := os.Stat(modules); err == nil {
		return modules
	}
	Must(t, os.MkdirAll(filepath.Dir(dir), 0o755))
	partial, err := os.MkdirTemp(filepath.Dir(dir), "partial-")
	Must(t, err)
	defer func() { _ = os.RemoveAll(partial) }()
	install := exec.Command("npm", append([]string{"install", "--prefix", partial, "--ignore-scripts", "--no-audit", "--no-fund"}, packages...)...)
	if output := Run(t, install); output.Code != 0 {
		t.Fatalf("npm install %v: %s", packages, output)
	}
	if err := os.Rename(partial, dir); !os.IsExist(err) { // another test may have been quicker
		Must(t, err)
	}
	return modules
}

// ServeTodoMVC serves one implementation in the npm package todomvc, and gives its address.
func ServeTodoMVC(t testing.TB, implementation string) string {
	t.Helper()
	folder := filepath.Join(Modules(t, "todomvc@0.1.1"), "todomvc", "examples", implementation)
	server := httptest.NewServer(http.FileServer(http.Dir(folder)))
	t.Cleanup(server.Close)
	return server.URL
}

// Browser is the Chromium that belay uses.
func Browser(t testing.TB) string {
	t.Helper()
	path, err := verify.FindBrowser()
	Must(t, err)
	return path
}

// Playwright is `playwright test` in a folder of the project, on belay's Chromium.
func (p *Project) Playwright(folder string, args ...string) *exec.Cmd {
	p.t.Helper()
	modules := Modules(p.t, "@playwright/test@1.66.1")
	if err := os.Symlink(modules, filepath.Join(p.Dir, folder, "node_modules")); !os.IsExist(err) {
		Must(p.t, err)
	}
	cmd := p.Command("node", append([]string{filepath.Join(modules, "@playwright", "test", "cli.js"), "test"}, args...)...)
	cmd.Dir = filepath.Join(p.Dir, folder)
	cmd.Env = append(cmd.Environ(), "BELAY_BROWSER="+Browser(p.t))
	return cmd
}

// Number reads a size from the environment.
func Number(t testing.TB, variable string, fallback int) int {
	t.Helper()
	n, err := strconv.Atoi(cmp.Or(os.Getenv(variable), strconv.Itoa(fallback)))
	if err != nil || n < 1 {
		t.Fatalf("%s must be a number from 1", variable)
	}
	return n
}
