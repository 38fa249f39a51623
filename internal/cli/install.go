package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/console"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// askAgainAfter keeps a console that answers early, or not at all, from being flooded.
const askAgainAfter = 500 * time.Millisecond

type installFlags struct {
	fromCatalog, wait bool
	timeout           time.Duration
}

func installCommand() *cobra.Command {
	var flags installFlags
	cmd := withConsole(&cobra.Command{
		Use:   "install <dir or zip>",
		Short: "Uploads a package to a console, where it waits for approval",
		Long: `
Checks a package and uploads it. With --catalog, the argument is the id of a
widget in the console's catalog. A version that runs already keeps running.

With --wait, the command succeeds only once this very version is approved and runs.
`,
	}, flags.install)
	cmd.Flags().BoolVar(&flags.fromCatalog, "catalog", false, "Install the widget with this id from the console's catalog")
	cmd.Flags().BoolVar(&flags.wait, "wait", false, "Wait for an approver's decision")
	cmd.Flags().DurationVar(&flags.timeout, "timeout", time.Hour, "How long --wait waits")
	return cmd
}

type installed struct{ console.Installed }

func (i installed) rows() [][]string { return widgetReport{i.Widget}.rows() }

func (f *installFlags) install(cmd *cobra.Command, c *connection, name string) (result, error) {
	if cmd.Flags().Changed("timeout") && (!f.wait || f.timeout <= 0) {
		return nil, errors.New("--timeout says how long --wait waits; write both, as in --wait --timeout 30m")
	}
	send := upload
	if f.fromCatalog {
		send = installFromCatalog
	}
	done, err := send(cmd, c, name)
	for _, v := range []*gate.Version{done.Waiting, done.Running, done.Stopped} {
		if isVersion(v, done.Version) {
			warnOfProblems(cmd, v.Problems)
		}
	}
	if err == nil {
		done.warnOfReplaced(cmd)
	}
	if err != nil || !f.wait {
		return done, err
	}
	if isUndecided(done.Widget, done.Version) {
		cmd.PrintErrln(visible(fmt.Sprintf("Waiting for an approver at %s to decide on %s %s", c.base, done.ID, done.Version.Hash)))
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), f.timeout)
	defer cancel()
	done.Widget, err = c.awaitApproval(ctx, done.Widget, done.Version)
	return done, err
}

func (i installed) warnOfReplaced(cmd *cobra.Command) {
	if i.Deleted != "" {
		warn(cmd, "this upload came in place of %s, which was waiting and has been deleted", i.Deleted)
	}
	if v := i.Waiting; isVersion(v, i.Version) && v.LowerThan != "" {
		warn(cmd, "%s is a downgrade from %s", v.Version, v.LowerThan)
	}
}

func upload(cmd *cobra.Command, c *connection, name string) (done installed, err error) {
	var zip bytes.Buffer
	pkg, err := withSource(name, func(src source) (*widget.Package, error) {
		src.warnOfLitter(cmd) // but not of a host's permissions, since the server knows which it has
		return widget.Pack(&zip, src)
	})
	if err != nil {
		return done, err
	}
	if err = c.call(cmd.Context(), http.MethodPost, "widgets", zip.Bytes(), &done); err == nil && done.Version != pkg.Version() {
		err = c.errNoConsole("another package than was sent")
	}
	return done, err
}

func installFromCatalog(cmd *cobra.Command, c *connection, name string) (done installed, err error) {
	id, err := approvals.ParseID(name)
	if err != nil {
		return done, err
	}
	if err = c.call(cmd.Context(), http.MethodPost, "catalog/"+string(id)+"/install", nil, &done); err == nil && done.Version.ID != id {
		err = c.errNoConsole("nothing about " + name)
	}
	return done, err
}

func isVersion(listed *gate.Version, v approvals.Version) bool {
	return listed != nil && listed.Hash == v.Hash && listed.Signature.Fingerprint == v.Fingerprint
}

// isUndecided reports whether v has yet to be decided on. A revoked version can be approved again, but has had its answer.
func isUndecided(w gate.Widget, v approvals.Version) bool {
	return isVersion(w.Waiting, v) && !isVersion(w.Revoked, v)
}

// awaitApproval follows w until v no longer waits. It outlasts a restart of the server.
func (c *connection) awaitApproval(ctx context.Context, w gate.Widget, v approvals.Version) (gate.Widget, error) {
	for pause := time.Duration(0); isUndecided(w, v); pause = askAgainAfter {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return w, fmt.Errorf("no decision on %s was heard of before --timeout; ask an approver, and run this again", v.ID)
		}
		var next widgetReport
		err := c.callWidget(ctx, http.MethodGet, string(v.ID), "?wait=30s", nil, &next)
		if err == nil {
			w = next.Widget
		} else if failed, ok := errors.AsType[callError](err); ctx.Err() == nil && (!ok || failed.status != 0 && failed.status < http.StatusInternalServerError) {
			return w, err
		}
	}
	switch {
	case isVersion(w.Running, v):
		return w, nil
	case isVersion(w.Stopped, v):
		return w, fmt.Errorf("this version of %s is approved, but the widget is disabled; have an approver enable it", v.ID)
	case isVersion(w.Declined, v) && w.Declined.Reason != "":
		return w, errors.New(withReason(fmt.Sprintf("this version of %s was declined", v.ID), w.Declined.Reason))
	case isVersion(w.Declined, v):
		return w, fmt.Errorf("this version of %s was declined; ask the approver why", v.ID)
	case isVersion(w.Revoked, v):
		return w, fmt.Errorf("%s; upload another, or have an approver approve it again", withReason(fmt.Sprintf("this version of %s was revoked", v.ID), w.Revoked.Reason))
	}
	return w, fmt.Errorf("another version of %s has taken the place of this one; install it again if it is still wanted", v.ID)
}
