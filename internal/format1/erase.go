package format1

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/store"
)

// Erase deletes the records that the wanted widgets have for one user. Call it only once they have been imported.
func (s Source) Erase(ctx context.Context, owner store.Owner, wanted func(approvals.ID) bool) error {
	return s.walk(ctx, []string{"data"}, 2, func(generation []string) error {
		if !wanted(approvals.ID(generation[1])) {
			return nil
		}
		space := path.Join(path.Join(generation...), nameEncoding.EncodeToString(owner[:]))
		// Not every plugin deletes the keys under a prefix.
		for _, folder := range []string{space + "/items", space} {
			names, err := s.list(ctx, folder)
			if err != nil {
				return err
			}
			if len(names) == 0 {
				continue
			}
			for _, name := range append(names, "") { // and last the folder itself
				if err := s.delete(ctx, path.Join(folder, name)); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (s Source) delete(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := s.Storage.Delete(ctx, s.key(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w deleting %s: %w", approvals.ErrStorage, s.key(name), err)
	}
	return nil
}
