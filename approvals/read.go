package approvals

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
)

// errDiverged reports that storage does not hold the history that a snapshot came from.
var errDiverged = errors.New("storage has another history")

// read returns the state of storage, which is known itself if nothing has changed.
func (l *Ledger) read(ctx context.Context, known *Snapshot) (*Snapshot, error) {
	if known == nil {
		return l.readAfresh(ctx, true)
	}
	s, err := l.readOn(ctx, known)
	if !errors.Is(err, errDiverged) {
		return s, err
	}
	// A secret that has vanished may be a share that is not mounted. A new one
	// would split the cluster.
	if s, err = l.readAfresh(ctx, false); err == nil && l.opts.OnRewind != nil {
		l.opts.OnRewind(known.state.Seq)
	}
	return s, err
}

func (l *Ledger) readAfresh(ctx context.Context, mayFound bool) (*Snapshot, error) {
	secret, err := l.loadSecret(ctx)
	if errors.Is(err, fs.ErrNotExist) && mayFound {
		secret, err = l.found(ctx)
	}
	if err != nil {
		return nil, err
	}
	saved, err := l.loadCheckpoint(ctx)
	if err != nil {
		return nil, err
	}
	s, err := l.readOn(ctx, newSnapshot(secret, l.opts.Configured, saved))
	if errors.Is(err, errDiverged) {
		err = fmt.Errorf("%w: %s does not match %s; restore both from one backup", ErrUnreadable, l.key("checkpoint.json"), l.entryKey(saved.Seq))
	}
	return s, err
}

// readOn returns from with all later entries applied.
func (l *Ledger) readOn(ctx context.Context, from *Snapshot) (*Snapshot, error) {
	s, logErr := l.readLog(ctx, from)
	if errors.Is(logErr, ErrStorage) {
		return nil, logErr
	}
	// Storage that has gone away can say of every key that it does not exist.
	// So what the log lacks is believed only if the secret is there afterwards.
	secret, err := l.loadSecret(ctx)
	if err != nil && !errors.Is(logErr, ErrUnreadable) {
		return nil, err
	}
	if err == nil && !bytes.Equal(secret, from.secret) {
		return nil, errDiverged
	}
	return s, logErr
}

func (l *Ledger) readLog(ctx context.Context, from *Snapshot) (*Snapshot, error) {
	if from.state.Seq > 0 {
		data, err := get(ctx, l.storage, callTimeout, l.entryKey(from.state.Seq))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if digestOf(data) != from.state.Digest {
			return nil, errDiverged
		}
	}
	for s := from; ; {
		e, err := l.loadNext(ctx, s.state.Seq+1)
		switch {
		case err != nil:
			return nil, err
		case e == nil && s.state.Seq == 0:
			return s, nil
		case e == nil: // the digests vouch for the entries before the last
			_, err := l.checkReceipt(ctx, s.state.Seq, s.state.Digest)
			return s, err
		case e.Previous != s.state.Digest:
			return nil, l.replaced(s.state.Seq)
		case s == from:
			s = from.draft()
		}
		s.apply(e)
	}
}

// installation is the record that makes a storage and a name one installation.
type installation struct {
	Header
	Secret []byte `json:"secret"`
}

const secretSize = 32

func (l *Ledger) loadSecret(ctx context.Context) ([]byte, error) {
	key := l.key("installation.json")
	var record installation
	switch err := LoadRecord(ctx, l.storage, key, &record); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w; bring it back, or restart to found a new installation", err)
	case err != nil:
		return nil, err
	case len(record.Secret) != secretSize:
		return nil, damaged(key)
	}
	return record.Secret, nil
}

// found stores a new secret, unless decisions show that there was one.
func (l *Ledger) found(ctx context.Context) ([]byte, error) {
	key := l.key("installation.json")
	if _, err := get(ctx, l.storage, callTimeout, l.entryKey(1)); err == nil {
		secret, err := l.loadSecret(ctx) // another node may have been quicker
		if errors.Is(err, fs.ErrNotExist) {
			err = missing(key)
		}
		return secret, err
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}

	record := installation{CurrentHeader(), make([]byte, secretSize)}
	_, _ = rand.Read(record.Secret) // it never fails
	data, err := json.Marshal(record)
	if err == nil {
		err = l.create(ctx, key, data)
	}
	if err != nil && !errors.Is(err, ErrOvertaken) {
		return nil, err
	}
	return l.loadSecret(ctx)
}
