//go:build slow

// Package realmodel tests belay against llama.cpp's server. Start it with ./run.
package realmodel

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// serve starts llama-server on loopback, and returns its base URL.
func serve(t *testing.T, model string, flags ...string) string {
	t.Helper()
	dir := os.Getenv("BELAY_REALMODEL_DIR")
	if dir == "" {
		t.Skip("test/realmodel/run sets up the server and the models, and runs this")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	port := fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
	_ = listener.Close()

	log, err := os.Create(filepath.Join(dir, t.Name()+".log"))
	if err != nil {
		t.Fatal(err)
	}
	server := exec.CommandContext(t.Context(), "nice", append([]string{"-n", "2", "llama-server", "--model", filepath.Join(dir, model),
		"--host", "127.0.0.1", "--port", port, "--threads", "1", "--parallel", "1", "--temp", "0", "--no-warmup"}, flags...)...)
	server.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "OMP_NUM_THREADS=1", "MKL_NUM_THREADS=1"}
	server.Stdout, server.Stderr = log, log
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() {
		_ = server.Wait()
		_ = log.Close()
		close(ended)
	}()
	t.Cleanup(func() { <-ended })

	for address := "http://127.0.0.1:" + port; ; {
		select {
		case <-ended:
			t.Fatalf("llama-server ended: see %s", log.Name())
		case <-time.After(200 * time.Millisecond):
		}
		if response, err := http.Get(address + "/health"); err == nil {
			_ = response.Body.Close()
			if response.StatusCode == http.StatusOK {
				return address + "/v1"
			}
		}
	}
}

func serveChat(t *testing.T, window int) string {
	t.Helper()
	// A build without AVX is several times slower on a half-precision cache.
	return serve(t, "chat.gguf", "--ctx-size", fmt.Sprint(window), "--predict", "48", "--flash-attn", "off",
		"--cache-type-k", "f32", "--cache-type-v", "f32", "--jinja", "--chat-template-file", "testdata/tools.jinja")
}
