// Command belay builds software unattended, one verified feature at a time.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// The first signal stops belay in good order; the second is left to end it at once.
	context.AfterFunc(ctx, stop)

	cli := &cli{stdout: os.Stdout, stderr: os.Stderr}
	err := newRootCommand(cli).ExecuteContext(ctx)
	var silent exitCode
	if err != nil && !errors.As(err, &silent) && ctx.Err() == nil {
		fmt.Fprintln(os.Stderr, "belay:", strings.TrimSpace(safe(err.Error())))
	}
	os.Exit(codeOf(ctx, err))
}
