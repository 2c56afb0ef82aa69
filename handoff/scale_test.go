//go:build bench

package handoff

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// BenchmarkScale times what `belay status` and a session's start ask of a project on disk.
func BenchmarkScale(b *testing.B) {
	for _, n := range []int{200, 2000} {
		files, briefing := grown(b, n)
		dir := b.TempDir()
		for name, text := range files {
			_ = os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700)
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				b.Fatal(err)
			}
		}
		run := func(name string, use func(*testing.B, *Project)) {
			b.Run(fmt.Sprintf("%s/%d", name, n), func(b *testing.B) {
				for b.Loop() {
					p, err := Open(os.DirFS(dir), "")
					if err != nil {
						b.Fatal(err)
					}
					use(b, p)
				}
			})
		}
		run("status", func(_ *testing.B, p *Project) {
			p.Items()
			p.EditedChecks()
			p.Needs()
		})
		run("briefing", func(b *testing.B, p *Project) { b.ReportMetric(float64(len(p.Brief(briefing))), "briefing-bytes") })
	}
}
