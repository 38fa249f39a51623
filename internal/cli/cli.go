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
Makes and approves the packages that widget_approval serves, and looks after a server.

A package is a folder with a widget.json in it, or a zip of one. Start one with
'init', run it with 'dev', and get the Caddyfile line that approves it from 'hash'.
Or 'install' it in a widget_console, where an approver can 'diff' and 'approve' it.
`,
		CobraFunc: func(widgets *cobra.Command) { addCommands(widgets, installations) },
	})
}

func addCommands(widgets *cobra.Command, installations func() *installation.Set) {
	// Without these, cobra answers a misspelled command with help and exit code 0.
	widgets.Args = cobra.NoArgs
	widgets.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }

	widgets.PersistentFlags().Bool(jsonFlag, false, "Print the result as JSON")
	addGroup := func(title string, commands ...*cobra.Command) {
		widgets.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			widgets.AddCommand(cmd)
		}
	}
	addGroup("To write and publish:",
		initCommand(), devCommand(installations), hashCommand(), verifyCommand(), packCommand(),
		keygenCommand(), signCommand(), signDocumentCommand(), catalogCommand())
	addGroup("To upload and decide, through a widget_console:",
		installCommand(), diffCommand(), historyCommand(), approveCommand(), rollbackCommand(),
		decisionCommand("decline", "Turns down the version of a widget that waits", declineHelp),
		decisionCommand("revoke", "Withdraws a widget's approval", revokeHelp),
		decisionCommand("disable", "Turns a widget off, and keeps its approval", disableHelp),
		decisionCommand("enable", "Turns a disabled widget on again", ""))
	addGroup("To run a server:",
		listCommand(), tokenCommand(), labelCommand(), doctorCommand(), backupCommand(), restoreCommand())
}

// checkTargets refuses an empty value, as from an unset variable, for a flag that says where a
// command acts or as whom. With the flag's default, a restore would overwrite another database.
func checkTargets(cmd *cobra.Command) error {
	for _, name := range []string{"database", "config", "console", "token-file"} {
		if flag := cmd.Flag(name); flag != nil && flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s is empty; give it a value, or leave it out to use the default", name)
		}
	}
	return nil
}

// action is the work of one command.
type action func(cmd *cobra.Command, args []string) (result, error)

// run adapts an action to cobra, and prints what it returns.
func run(do action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := checkTargets(cmd); err != nil {
			return err
		}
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
