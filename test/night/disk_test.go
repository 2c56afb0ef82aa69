//go:build linux

package night

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	. "belay/test/harness"
)

const ownMounts = "BELAY_TEST_OWN_MOUNTS"

// inOwnMounts reports whether this process may mount. If not, it has run the test in one that may.
func inOwnMounts(t *testing.T) bool {
	if os.Getenv(ownMounts) != "" {
		return true
	}
	self, err := os.Executable()
	must(t, err)
	child := exec.Command(self, "-test.v", "-test.run", "^"+t.Name()+"$")
	child.Env = append(os.Environ(), ownMounts+"=1", "BELAY_TEST_BINARY="+Binary)
	child.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if os.Geteuid() != 0 {
		child.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		child.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		child.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	out, err := child.CombinedOutput()
	if errors.Is(err, os.ErrPermission) {
		t.Skipf("this system allows no mount namespace: %v", err)
	}
	if t.Logf("%s", out); err != nil {
		t.Fatal(err)
	}
	return false
}

// disk is a small file system that a test fills.
type disk string

func mountDisk(t *testing.T, folder string) disk {
	must(t, os.MkdirAll(folder, 0o755))
	must(t, syscall.Mount("tmpfs", folder, "tmpfs", 0, "size=16m"))
	t.Cleanup(func() { _ = syscall.Unmount(folder, syscall.MNT_DETACH) })
	return disk(filepath.Join(folder, "ballast"))
}

// fill leaves room for so many pages.
func (d disk) fill(t *testing.T, pages int) {
	if err := os.WriteFile(string(d), make([]byte, 16<<20), 0o644); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("the disk is not full: %v", err)
	}
	if info, err := os.Stat(string(d)); err == nil {
		_ = os.Truncate(string(d), max(0, info.Size()-int64(pages*os.Getpagesize())))
	}
}

// TestAFullDisk leaves a run more room each time, so that it runs out at another write.
// BELAY_DISK_STEP=1 tries every page.
func TestAFullDisk(t *testing.T) {
	t.Parallel()
	if !inOwnMounts(t) {
		return
	}
	step := setting(t, "BELAY_DISK_STEP", 7)
	for _, full := range []string{"state", "project"} {
		t.Run(full, func(t *testing.T) {
			for pages, enough := 0, false; !enough && pages < 200; pages += step {
				t.Run(strconv.Itoa(pages), func(t *testing.T) { enough = runsOutOfRoom(t, full, pages) })
			}
		})
	}
}

func runsOutOfRoom(t *testing.T, full string, pages int) (enough bool) {
	p := New(t, nil)
	d := mountDisk(t, t.TempDir())
	folder := filepath.Join(filepath.Dir(string(d)), full)
	must(t, os.Mkdir(folder, 0o755))
	if full == "project" {
		p.Dir = folder
	} else {
		p.State, p.Env = folder, append(p.Env, "BELAY_STATE_DIR="+folder)
	}
	w := watch(p, 1)
	w.asked = func() {
		if w.replies == 0 {
			d.fill(t, pages)
		}
	}
	result := w.Run(noReview)
	if enough = result.Code == 0; !enough {
		result.Want(1, "the disk is full; free some space")
	} else if pages == 0 {
		t.Error("the run took no room")
	}
	w.wantSound()
	must(t, os.Remove(string(d)))
	w.Run(noReview).Want(0)
	w.wantWhole()
	return enough
}
