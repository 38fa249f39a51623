// Package format1 reads an installation that is kept as records in Caddy's
// storage, which is how the first release kept it. It changes nothing there,
// except to erase a user's data.
//
// A record that is damaged or missing may be a revocation or someone's data, and
// storage that is out of reach may say that a key does not exist. So whatever the
// records can show to be missing is an error, and never an empty result.
package format1

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/store"
)

// Storage is the part of certmagic.Storage that this takes.
type Storage interface {
	Load(ctx context.Context, key string) ([]byte, error)
	List(ctx context.Context, prefix string, recursive bool) ([]string, error)
	Delete(ctx context.Context, key string) error
}

// Target is given the installation piece by piece. [store.Filler] is one.
type Target interface {
	AddEvent(approvals.Event) error
	AddCopy(*approvals.Package, approvals.Content) error
	SetState(state approvals.Decided, lineSessions []approvals.Version) error
	AddSpace(space store.Space, values map[string][]byte, sent []time.Time) error
}

// callTimeout gives up on a storage that has gone silent. A zip or a long list may take a while.
const callTimeout = 2 * time.Minute

// Source is the records of the installation that has a name.
type Source struct {
	Storage Storage
	Name    string
}

// Import gives the whole installation to a target. After an error, discard what it was given.
func (s Source) Import(ctx context.Context, target Target) error {
	state, err := s.replayLog(ctx, target)
	if err != nil {
		return err
	}
	if err := s.importPackages(ctx, state, target); err != nil {
		return err
	}
	sessions, err := s.lineSessions(ctx)
	if err != nil {
		return err
	}
	if err := target.SetState(state, sessions); err != nil {
		return err
	}
	if err := s.importData(ctx, state, target); err != nil {
		return err
	}
	return s.checkReachable(ctx)
}

// Check reads all that Import would, and keeps none of it.
func (s Source) Check(ctx context.Context) error { return s.Import(ctx, discard{}) }

type discard struct{}

func (discard) AddEvent(approvals.Event) error                             { return nil }
func (discard) AddCopy(*approvals.Package, approvals.Content) error        { return nil }
func (discard) SetState(approvals.Decided, []approvals.Version) error      { return nil }
func (discard) AddSpace(store.Space, map[string][]byte, []time.Time) error { return nil }

// HasRecords reports whether the installation has more than a secret, and the
// notes of approve lines that were removed.
func (s Source) HasRecords(ctx context.Context) (bool, error) {
	for seq := uint64(1); ; seq++ {
		e, err := s.loadEntry(ctx, seq)
		if err != nil {
			return false, err
		}
		if e == nil {
			break
		}
		if e.Action != approvals.ActionWithdraw {
			return true, nil
		}
	}
	for _, folder := range []string{"sessions", "packages", "data"} {
		if names, err := s.list(ctx, folder); len(names) > 0 || err != nil {
			return err == nil, err
		}
	}
	return false, nil
}

// checkReachable makes sure that what was not found does not exist.
func (s Source) checkReachable(ctx context.Context) error {
	_, err := s.load(ctx, "installation.json")
	if errors.Is(err, fs.ErrNotExist) {
		return s.missing("installation.json")
	}
	return err
}

func (s Source) lineSessions(ctx context.Context) (versions []approvals.Version, err error) {
	names, err := s.list(ctx, "sessions")
	for _, name := range names {
		id, hash, _ := strings.Cut(name, "_")
		if v, err := approvals.ParseVersion(id, hash, ""); err == nil { // anything else is a temporary file
			versions = append(versions, v)
		}
	}
	return versions, err
}

func (s Source) key(name string) string { return "widgets/" + s.Name + "/" + name }

func (s Source) load(ctx context.Context, name string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	data, err := s.Storage.Load(ctx, s.key(name))
	if err = cmp.Or(ctx.Err(), err); err != nil { // file storage ignores its context
		return nil, fmt.Errorf("%w reading %s: %w", approvals.ErrStorage, s.key(name), err)
	}
	return data, nil
}

// loadRecord decodes a record, and returns its bytes. They are nil if it does not exist.
func (s Source) loadRecord(ctx context.Context, name string, record any) ([]byte, error) {
	data, err := s.load(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var header struct{ Format int }
	if json.Unmarshal(data, &header) != nil || header.Format != 1 || json.Unmarshal(data, record) != nil {
		return nil, s.damaged(name)
	}
	return data, nil
}

func (s Source) damaged(name string) error {
	return fmt.Errorf("%w: %s is damaged; restore it from a backup", approvals.ErrUnreadable, s.key(name))
}

func (s Source) missing(name string) error {
	return fmt.Errorf("%w: %s is missing; restore it from a backup", approvals.ErrUnreadable, s.key(name))
}
