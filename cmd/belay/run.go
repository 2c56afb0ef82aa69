package main

import (
	"github.com/spf13/cobra"

	"belay/internal/config"
)

func newRunCommand(cli *cli) *cobra.Command {
	command := &cobra.Command{
		Use:   "run [SPEC]",
		Short: "Build the project, one verified feature at a time",
		Long: `Build the project, one verified feature at a time. Run it again to resume.

The first run plans SPEC as a feature list. Progress goes to standard error; with
--json, one event a line goes to standard output.

Exit codes: 0 nothing is failing or blocked, 1 error, 2 usage or bad input,
3 a limit or "belay stop", 4 features are blocked, 5 the provider refuses or
stays down, 130 interrupted.`,
		Example: "  belay run spec.md\n  belay run --lanes 4 --max-cost 20 --max-time 8h",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			order := order{eventsAsJSON: cli.json}
			if len(args) == 1 {
				order.spec = args[0]
			}
			_, err := cli.build(cmd, order)
			return err
		},
	}
	config.AddFlags(command.Flags())
	return command
}
