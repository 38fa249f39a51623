package database

import (
	"context"
	"slices"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// WithdrawLines ends for good the sessions of each version that this node had an
// approve line for, and keeps no longer.
//
// With SQLite there is one node, so a line that has ever had a session was its own.
// With PostgreSQL it may be another node's, whose configuration is newer.
func (o *Owner) WithdrawLines(ctx context.Context, ledger *approvals.Ledger, who string, had, kept []approvals.Version) error {
	if !o.isOpen.Load() { // without a database, no session was opened
		return nil
	}
	if o.place.Setting.IsZero() || o.place.Setting.IsFile() {
		noted, err := o.Store.NotedSessions(ctx)
		if err != nil {
			return err
		}
		had = slices.Concat(had, noted)
	}
	settled := map[approvals.Version]bool{}
	for _, v := range kept {
		settled[approvals.Version{ID: v.ID, Hash: v.Hash}] = true
	}
	for _, v := range had {
		files := approvals.Version{ID: v.ID, Hash: v.Hash}
		if settled[files] {
			continue
		}
		settled[files] = true
		if err := ledger.Withdraw(ctx, who, v); err != nil {
			return err
		}
		if err := o.Store.ForgetSession(ctx, v); err != nil {
			return err
		}
	}
	return nil
}
