package main

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"belay/internal/llm"
	"belay/internal/problem"
)

const (
	exitError       = 1
	exitUsage       = 2
	exitLimit       = 3
	exitBlocked     = 4
	exitProvider    = 5
	exitInterrupted = 130
)

// exitCode is an error that has already been explained.
type exitCode int

func (c exitCode) Error() string { return "exit code " + strconv.Itoa(int(c)) }

func codeOf(ctx context.Context, err error) int {
	var code exitCode
	switch {
	case err == nil:
		return 0
	case errors.As(err, &code):
		return int(code)
	case ctx.Err() != nil:
		return exitInterrupted
	case problem.Is(err):
		return exitUsage
	case errors.Is(err, llm.ErrUnavailable):
		return exitProvider
	default:
		return exitError
	}
}

func safe(text string) string { return strings.ToValidUTF8(text, "?") }
