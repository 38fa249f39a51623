package cli

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/console"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
)

// widgetReport is one widget, as a console tells of it.
type widgetReport struct{ gate.Widget }

func (w widgetReport) widgetID() string { return w.ID }
func (w widgetReport) rows() [][]string { return widgetList{[]gate.Widget{w.Widget}}.rows() }

func (c *connection) decide(cmd *cobra.Command, id, action string, decision console.Decision) (result, error) {
	body, err := json.Marshal(decision)
	if err != nil {
		return nil, err
	}
	var w widgetReport
	err = c.callWidget(cmd.Context(), http.MethodPost, id, "/"+action, body, &w)
	return w, err
}

const (
	declineHelp = `
Turns down the version that waits, and deletes it if it is an upload. A version that
runs already keeps running.
`
	revokeHelp = `
Withdraws a widget's approval, and stops its open copies. Its users' data is kept.
It runs again only after a new approval. An approve line cannot be revoked: remove
it from the Caddyfile, or 'disable' the widget.
`
	disableHelp = `
Turns a widget off, and stops its open copies. Its approval and its users' data are
kept, so 'enable' brings it back.
`
	rollbackHelp = `
Runs an earlier approved version again, and ends the sessions of the one that it
replaces. 'history' lists the versions that are kept, with their hashes. A version
that has been revoked needs a new approval instead.
`
)

func decisionCommand(action, short, long string) *cobra.Command {
	var hash, fingerprint, reason string
	cmd := withConsole(&cobra.Command{Use: action + " <id>", Short: short, Long: long}, func(cmd *cobra.Command, c *connection, id string) (result, error) {
		request := gate.Request{Reason: reason}
		// An empty value, as from an unset variable, must not stand for any version.
		if cmd.Flags().Changed("hash") {
			request.Hash = new(approvals.Hash(hash))
		}
		if cmd.Flags().Changed("fingerprint") {
			request.Fingerprint = new(approvals.Fingerprint(fingerprint))
		}
		return c.decide(cmd, id, action, console.Decision{Request: request})
	})
	cmd.Flags().StringVar(&hash, "hash", "", "Decide only if the version has this hash")
	cmd.Flags().StringVar(&fingerprint, "fingerprint", "", "Decide only if this key signs the version")
	cmd.Flags().StringVar(&reason, "reason", "", "Why, for the audit trail")
	return cmd
}

func rollbackCommand() *cobra.Command {
	cmd := decisionCommand("rollback", "Runs an earlier approved version again", rollbackHelp)
	cmd.Use += " --hash <hash>"
	cmd.Flag("hash").Usage = "The version to run again"
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if !cmd.Flags().Changed("hash") {
			return errors.New("no version is named; give --hash one that `caddy widgets history` lists")
		}
		return nil
	}
	return cmd
}
