package approvals

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
)

// A receipt says that an entry was written, and which. No decision is
// acknowledged without one.
//
// A writer that stalls until its lock has expired can still replace the entry
// that another wrote meanwhile. But if that one was acknowledged, its receipt was
// there first, so the late writer leaves it, and every reader sees the mismatch.
// A receipt with no entry shows that the log has lost its end.
type receipt struct {
	Header
	Digest string `json:"digest"`
}

func (l *Ledger) receiptKey(seq uint64) string {
	return l.key(fmt.Sprintf("receipts/%012d.json", seq))
}

// checkReceipt reports whether an entry has a receipt, and refuses one for other bytes.
func (l *Ledger) checkReceipt(ctx context.Context, seq uint64, digest string) (found bool, err error) {
	var r receipt
	switch err := LoadRecord(ctx, l.storage, l.receiptKey(seq), &r); {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case r.Digest == "":
		return false, damaged(l.receiptKey(seq))
	case r.Digest != digest:
		return true, l.replaced(seq)
	}
	return true, nil
}

// confirm makes sure that an entry cannot be replaced unnoticed from now on.
func (l *Ledger) confirm(ctx context.Context, seq uint64, digest string) error {
	found, err := l.checkReceipt(ctx, seq, digest)
	if err == nil && !found {
		err = StoreRecord(ctx, l.storage, l.receiptKey(seq), receipt{CurrentHeader(), digest})
	}
	if err != nil {
		return err
	}
	// Whoever replaced it until now may not have seen the receipt.
	data, err := get(ctx, l.storage, callTimeout, l.entryKey(seq))
	if err == nil && digestOf(data) != digest {
		return l.replaced(seq)
	}
	return err
}

// loadNext returns an entry, or nil if the log ends before it and no receipt says otherwise.
func (l *Ledger) loadNext(ctx context.Context, seq uint64) (*entry, error) {
	e, err := l.loadEntry(ctx, seq)
	if !errors.Is(err, fs.ErrNotExist) {
		return e, err
	}
	if _, err := get(ctx, l.storage, callTimeout, l.receiptKey(seq)); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// Both may have been written just now.
	if e, err = l.loadEntry(ctx, seq); errors.Is(err, fs.ErrNotExist) {
		return nil, missing(l.entryKey(seq))
	}
	return e, err
}

func (l *Ledger) replaced(seq uint64) error {
	return fmt.Errorf("%w: %s is not the entry that was written there; restore it from a backup", ErrUnreadable, l.entryKey(seq))
}
