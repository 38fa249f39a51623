package cli

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
)

func historyCommand() *cobra.Command {
	return withConsole(&cobra.Command{
		Use:   "history <id>",
		Short: "Lists the kept versions of a widget, and what was last decided about each",
	}, func(cmd *cobra.Command, c *connection, id string) (result, error) {
		var h history
		err := c.callWidget(cmd.Context(), http.MethodGet, id, "/versions", nil, &h)
		return h, err
	})
}

type history struct{ gate.History }

func (h history) widgetID() string { return h.ID }

func (h history) rows() [][]string {
	if len(h.Versions) == 0 {
		return [][]string{{"No version is kept."}}
	}
	rows := [][]string{{"VERSION", "STATE", "HASH", "DETAIL"}}
	for _, v := range h.Versions {
		rows = append(rows, []string{v.Version.Version, string(v.State), string(v.Version.Hash), detailOf(v)})
	}
	if h.NoRollback != "" {
		rows = append(rows, []string{"No rollback: " + h.NoRollback})
	}
	return rows
}

// rowsAbout say who uploaded a version that is to be approved, and what has been decided against it or one before it.
func (h history) rowsAbout(hash approvals.Hash) (rows [][]string) {
	i := slices.IndexFunc(h.Versions, func(v gate.KeptVersion) bool { return v.Version.Hash == hash })
	if i < 0 {
		return nil
	}
	v := h.Versions[i]
	for _, e := range []*approvals.Event{v.Uploaded, cmp.Or(v.Declined, h.Declined), v.Revoked} {
		if e != nil {
			rows = append(rows, []string{"History", describeEvent(e.Version+" "+pastTenses[e.Action], e)})
		}
	}
	return rows
}

var pastTenses = map[approvals.Action]string{approvals.ActionInstall: "uploaded", approvals.ActionDecline: "DECLINED", approvals.ActionRevoke: "REVOKED"}

// describeEvent returns nothing for an event that is nil.
func describeEvent(done string, e *approvals.Event) string {
	if e == nil {
		return ""
	}
	return withReason(fmt.Sprintf("%s by %s at %s", done, e.Who, e.Time.Format(time.RFC3339)), e.Reason)
}

func detailOf(v gate.KeptVersion) string {
	switch {
	case v.Configured:
		return "approved by an approve line"
	case v.State == gate.VersionWaiting:
		return cmp.Or(describeEvent("uploaded", v.Uploaded), "in its folder")
	case v.State == gate.VersionDeclined:
		return describeEvent("declined", v.Declined)
	}
	return cmp.Or(describeEvent("revoked", v.Revoked), describeEvent("approved", v.Approved), "-")
}

func withReason(text, reason string) string {
	if reason == "" {
		return text
	}
	return text + " (“" + reason + "”)"
}
