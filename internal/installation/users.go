package installation

import (
	"context"
	"errors"
	"io"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/format1"
	"github.com/caddywidgets/caddy-widgets/internal/store"
)

// Users exports and erases what an installation's widgets store for a user. It implements console.Users.
type Users struct{ *Installation }

// Export sends nothing that the audit trail has not noted.
func (u Users) Export(ctx context.Context, who string, to io.Writer, user string, publishers approvals.Publishers) error {
	if err := u.Ledger.NoteExport(ctx, who); err != nil {
		return err
	}
	return u.Broker.Data.Export(ctx, to, user, publishers)
}

// Erase returns how many keys there were. After an error, calling it again finishes the job.
func (u Users) Erase(ctx context.Context, who, user string, publishers approvals.Publishers) (keys int64, err error) {
	// If this succeeds, the database is the right one, and has all that format 1 had.
	if keys, err = u.Ledger.EraseUserData(ctx, who, user, publishers); err != nil {
		return 0, err
	}
	return keys, errors.Join(
		u.owner.Store.Scrub(ctx),
		format1.Source{Storage: u.storage, Name: u.Name}.Erase(ctx, store.OwnerOf(user), publishers.Include),
	)
}
