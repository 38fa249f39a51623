package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/console"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
)

type approveFlags struct {
	hash, fingerprint string
	stopOpenCopies    bool
	replaceKey        string
}

func approveCommand() *cobra.Command {
	var flags approveFlags
	cmd := withConsole(&cobra.Command{
		Use:   "approve <id>",
		Short: "Shows the version that waits, and approves it if you agree",
		Long: `
Shows what the waiting version may do and who signed it, and asks. It approves
exactly the hash and signer that it showed.

Without a terminal, name the version that you have reviewed with --hash, and with
--fingerprint if it is signed. Then nothing is asked. 'diff' prints both flags.

People who have the earlier version open finish on it, for an hour at most, unless
--stop-open-copies is given.
`,
	}, flags.approve)
	cmd.Flags().StringVar(&flags.hash, "hash", "", "Approve without asking, if the version has this hash")
	cmd.Flags().StringVar(&flags.fingerprint, "fingerprint", "", "With --hash: the key that must have signed it (default: it must be unsigned)")
	cmd.Flags().BoolVar(&flags.stopOpenCopies, "stop-open-copies", false, "End the open sessions of earlier versions at once")
	cmd.Flags().StringVar(&flags.replaceKey, "replace-key", "", "Fingerprint of the publisher's remembered key, to replace with this version's key")
	return cmd
}

func (f *approveFlags) approve(cmd *cobra.Command, c *connection, id string) (result, error) {
	var w widgetReport
	if err := c.callWidget(cmd.Context(), http.MethodGet, id, "", nil, &w); err != nil {
		return nil, err
	}
	shown := w.Waiting
	if shown == nil && w.Source == "root" {
		shown = w.Declined // it is still in its folder
	}
	if shown == nil {
		return nil, fmt.Errorf("no version of %s is waiting, and its state is %s; see `caddy widgets list`", id, w.State)
	}
	var h history
	if err := c.callWidget(cmd.Context(), http.MethodGet, id, "/versions", nil, &h); err != nil {
		return nil, err
	}
	if err := printRows(cmd.ErrOrStderr(), append(promptRows(id, shown), h.rowsAbout(shown.Hash)...)); err != nil {
		return nil, err
	}

	// An empty value, as from an unset variable, must not fall back to asking.
	agree, seq := confirm, &w.Seq
	if cmd.Flags().Changed("hash") || cmd.Flags().Changed("fingerprint") {
		agree = func(*cobra.Command) error { return f.checkNamed(id, shown) }
		if shown == w.Declined {
			seq = nil // nobody is asked, so nobody has seen the decline
		}
	}
	if err := agree(cmd); err != nil {
		return nil, err
	}
	return c.decide(cmd, id, "approve", console.Decision{
		Request:        gate.Request{Named: gate.Named{Hash: &shown.Hash, Fingerprint: &shown.Signature.Fingerprint}, Seq: seq},
		SignatureState: shown.Signature.State,
		StopOpenCopies: f.stopOpenCopies,
		ReplaceKey:     approvals.Fingerprint(f.replaceKey),
	})
}

func (f *approveFlags) checkNamed(id string, shown *gate.Version) error {
	named, err := approvals.ParseVersion(id, f.hash, f.fingerprint)
	if err == nil && !isVersion(shown, named) {
		err = fmt.Errorf("the version of %s that waits has another hash or signer than --hash and --fingerprint name; review it with `caddy widgets diff`", id)
	}
	return err
}

var errNobodyToAsk = errors.New("nothing was approved, since no terminal answers; name the version with the --hash and --fingerprint that `caddy widgets diff` prints")

// confirm takes no answer from a pipe, which would agree to whatever has been uploaded.
func confirm(cmd *cobra.Command) error {
	const maxReplyBytes = 100
	file, ok := cmd.InOrStdin().(fs.File)
	if !ok {
		return errNobodyToAsk
	}
	if info, err := file.Stat(); err != nil || info.Mode()&fs.ModeCharDevice == 0 {
		return errNobodyToAsk
	}
	cmd.PrintErr("Approve this version? [y/N] ")
	reply, err := bufio.NewReader(io.LimitReader(file, maxReplyBytes)).ReadString('\n')
	if err != nil {
		cmd.PrintErrln()
		return errNobodyToAsk
	}
	if reply = strings.ToLower(strings.TrimSpace(reply)); reply != "y" && reply != "yes" {
		return errors.New("nothing was approved; the version waits until it is approved or declined")
	}
	return nil
}

var signerTexts = map[approvals.SignatureState]string{
	approvals.Signed:     "the publisher's remembered key",
	approvals.SignedNew:  "a new key, which approving remembers for the publisher",
	approvals.Unsigned:   "anyone could have made it",
	approvals.KeyChanged: "NOT the publisher's remembered key",
}

// promptRows ends with the signer and the warnings, so that a long list of
// permissions cannot push them off the screen.
func promptRows(id string, v *gate.Version) [][]string {
	rows := [][]string{{"Widget", id + " " + v.Version}, {"Name", v.Name}}
	for _, claim := range [][]string{{"Description", v.Description}, {"Author", v.Author}, {"Homepage", v.Homepage}} {
		if claim[1] != "" {
			rows = append(rows, claim)
		}
	}
	rows = append(rows, []string{"Kind", v.Kind}, filesRow(v.Files, v.Bytes))
	if len(v.Permissions) == 0 {
		rows = append(rows, []string{"Permission", "none"})
	}
	rows = append(rows, permissionRows("Permission", v.Permissions)...)
	for _, problem := range v.Problems {
		rows = append(rows, []string{"Problem", problem})
	}
	rows = append(rows, []string{"Hash", string(v.Hash)})
	return append(rows, trustRows(v)...)
}

func trustRows(v *gate.Version) [][]string {
	rows := [][]string{{"Signer", fmt.Sprintf("%s (%s)", signerName(v.Signature.Fingerprint), signerTexts[v.Signature.State])}}
	for _, key := range v.Signature.Remembered {
		rows = append(rows, []string{"Remembered", string(key)})
		if v.Signature.Replaceable {
			rows = append(rows, []string{"To replace it", "approve with --replace-key " + string(key)})
		}
	}
	for _, warning := range v.Warnings {
		rows = append(rows, []string{"WARNING", warning})
	}
	return rows
}
