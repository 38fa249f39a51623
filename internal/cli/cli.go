// Package cli is the `caddy widgets` command.
//
// It prints text that a widget's publisher wrote, so all of its output and errors
// pass through output.go, where nothing can steer the terminal.
package cli

import (
	"fmt"

	caddycmd "github.com/caddyserver/caddy/v2/cmd"
	"github.com/spf13/cobra"

	"github.com/caddywidgets/caddy-widgets/internal/installation"
)

// Register adds `caddy widgets` to Caddy's command line. Call it once, from init.
// The function installations returns those of the config that Caddy is running.
func Register(installations func() *installation.Set) {
	caddycmd.RegisterCommand(caddycmd.Command{
		Name:  "widgets",
		Usage: "<command>",
		Short: "Makes, signs, uploads and approves widget packages",
		Long: `
Makes, signs and inspects the packages that widget_approval serves.

A package is a folder with a widget.json in it, or a zip of one. Start one with
'init', run it with 'dev', and get the Caddyfile line that approves it from 'hash'.
Or 'install' it in a widget_console, where an approver can 'diff' and 'approve' it.
`,
		CobraFunc: func(widgets *cobra.Command) {
			addCommands(widgets)
			widgets.AddCommand(devCommand(installations))
		},
	})
}

func addCommands(widgets *cobra.Command) {
	// Without these, cobra answers a misspelled command with help and exit code 0.
	widgets.Args = cobra.NoArgs
	widgets.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }

	widgets.PersistentFlags().Bool(jsonFlag, false, "Print the result as JSON")
	widgets.AddCommand(
		initCommand(), hashCommand(), verifyCommand(), packCommand(),
		keygenCommand(), signCommand(), signDocumentCommand(), catalogCommand(),
		tokenCommand(), labelCommand(), doctorCommand(), listCommand(),
		backupCommand(), restoreCommand(),
		installCommand(), diffCommand(), approveCommand(), historyCommand(), rollbackCommand(),
		decisionCommand("decline", "Turns down the version of a widget that waits"),
		decisionCommand("revoke", "Withdraws a widget's approval"),
		decisionCommand("disable", "Turns a widget off, and keeps its approval"),
		decisionCommand("enable", "Turns a disabled widget on again"),
	)
}

// action is the work of one command.
type action func(cmd *cobra.Command, args []string) (result, error)

// run adapts an action to cobra, and prints what it returns.
func run(do action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		res, err := do(cmd, args)
		if err != nil {
			return visibleError(err)
		}
		return printResult(cmd, res)
	}
}

// withUsage adds the remedy to cobra's complaint about a number of arguments.
func withUsage(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if err := check(cmd, args); err != nil {
			return fmt.Errorf("%w; write %s", err, cmd.UseLine())
		}
		return nil
	}
}

var oneArg = withUsage(cobra.ExactArgs(1))
