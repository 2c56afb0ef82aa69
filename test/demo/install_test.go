//go:build slow

package demo_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"belay/test/harness"
)

func run(t *testing.T, dir string, command ...string) {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%q: %v\n%s", command, err, out)
	}
}

// use makes binary the belay under test.
func use(t *testing.T, binary string) {
	built := harness.Binary
	harness.Binary = binary
	t.Cleanup(func() { harness.Binary = built })
}

func TestInstallFromAnArchive(t *testing.T) {
	dist := harness.New(t, nil)
	run(t, "../..", "make", "dist", "DIST="+dist.Dir, "VERSION=v1.2.3", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
	name := "belay-v1.2.3-" + runtime.GOOS + "-" + runtime.GOARCH
	archive := name + ".tar.gz"
	if want := fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(dist.Read(archive))), archive); dist.Read("SHA256SUMS") != want {
		t.Errorf("SHA256SUMS is %q, want %q", dist.Read("SHA256SUMS"), want)
	}
	run(t, dist.Dir, "tar", "-xzf", archive)
	harness.Contains(t, dist.Read(name+"/LICENSE"), "The belay authors")
	for _, file := range []string{"README.md", "docs/checks.md", "completions/belay.bash", "completions/_belay", "completions/belay.fish"} {
		harness.Contains(t, dist.Read(name+"/"+file), "belay")
	}

	use(t, filepath.Join(dist.Dir, name, "belay"))
	user := harness.New(t, nil)
	user.Belay("--version").Want(0, "belay v1.2.3\n")
	runDemo(t, user)
}

// This one tests what is committed, and not the working tree.
func TestInstallFromAClone(t *testing.T) {
	checkout, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	clone, bin := t.TempDir(), t.TempDir()
	run(t, clone, "git", "clone", "-q", "--depth", "1", "file://"+checkout, ".")
	run(t, clone, "env", "GOBIN="+bin, "go", "install", "./cmd/belay")
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}
	use(t, filepath.Join(bin, "belay"))
	runDemo(t, harness.New(t, nil))
}
