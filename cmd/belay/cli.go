package main

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"belay/internal/config"
	"belay/internal/problem"
	"belay/internal/state"
)

// cli is what every command shares.
type cli struct {
	dir    string // absolute, and the working directory, once a command runs
	json   bool
	stdout io.Writer
	stderr io.Writer
	// origin is the folder that belay was started in.
	origin string
}

// enter moves to the project, as `git -C` does.
func (c *cli) enter() (err error) {
	if c.origin, err = os.Getwd(); err != nil {
		return err
	}
	if err := os.Chdir(c.dir); err != nil {
		return problem.New(fmt.Sprintf("cannot enter the project: %v", err), "give -C a folder that exists")
	}
	if c.dir, err = os.Getwd(); err != nil {
		return err
	}
	c.dir, err = filepath.EvalSymlinks(c.dir)
	return err
}

func (c *cli) config(cmd *cobra.Command) (*config.Config, error) {
	return config.Load(c.dir, cmd.Flags())
}

func (c *cli) state() (state.Dir, error) { return state.For(c.dir) }

// project is the files that tell where the project stands.
func (c *cli) project(*config.Config) (fs.FS, error) { return os.DirFS(c.dir), nil }

func (c *cli) printJSON(value any) error {
	encoder := json.NewEncoder(c.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
