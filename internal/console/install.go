package console

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/spool"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

const (
	// maxReceiving bounds the disk that one holder's zips take. More wait their turn.
	maxReceiving = 4

	// maxChecking bounds the memory and time of all holders' zips, once they have arrived.
	maxChecking = 4

	uploadTimeout = 5 * time.Minute
)

var errZipTooLarge = failure(http.StatusRequestEntityTooLarge,
	"the zip is over %d MiB, and a package holds at most %d MiB; leave some files out", widget.MaxZipBytes>>20, widget.MaxBytes>>20)

func (c *Console) upload(call *call) (any, error) {
	if call.ContentLength > widget.MaxZipBytes {
		return nil, errZipTooLarge
	}
	check := func(pkg *widget.Package) error { return call.checkPublisher(pkg.Manifest.ID) }
	return c.install(call, check, func(zip io.Writer) error {
		body := http.MaxBytesReader(call.w, call.Body, widget.MaxZipBytes)
		ctx, cancel := context.WithTimeout(call.Context(), uploadTimeout)
		defer cancel()
		_, err := io.Copy(zip, spool.WithContext(ctx, body))
		if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
			return errZipTooLarge
		} else if _, ours := errors.AsType[*os.PathError](err); err != nil && !ours {
			return failure(http.StatusBadRequest, "the zip did not arrive whole: %v; send it again", err)
		}
		return err
	})
}

// turn is a stage of an upload, for one holder or with none for all.
type turn struct{ stage, who string }

// install checks a zip on disk, so that one that is refused takes no memory.
func (c *Console) install(call *call, check func(*widget.Package) error, receive func(io.Writer) error) (any, error) {
	replaces, err := readReplaces(call)
	if err != nil {
		return nil, err
	}
	received, _, err := c.turns.Take(call.Context(), turn{"receiving", call.Who}, maxReceiving)
	if err != nil {
		return nil, err
	}
	defer received()
	zip, err := spool.Receive(receive)
	if err != nil {
		return nil, err
	}
	defer zip.Close()

	// A holder has half of the checks at most.
	for _, share := range []struct {
		turn
		limit int
	}{{turn{"checking", call.Who}, maxChecking / 2}, {turn{"checking", ""}, maxChecking}} {
		checked, _, err := c.turns.Take(call.Context(), share.turn, share.limit)
		if err != nil {
			return nil, err
		}
		defer checked()
	}
	upload, err := c.Gate.Install(call.Context(), call.Who, zip.SectionReader, &gate.Conditions{Check: check, Replaces: replaces})
	if refused, ok := errors.AsType[*gate.ReplaceError](err); ok && call.Role != Approver {
		refused.Uploader = "" // only approvers may know who did what
	}
	if err != nil {
		return nil, err
	}
	call.status = http.StatusCreated
	w, err := c.Gate.Widget(upload.ID)
	return Installed{w, upload.Version, upload.Deleted}, err
}

// readReplaces returns nil for an upload that may replace whichever one waits.
func readReplaces(call *call) (*approvals.Hash, error) {
	switch text := inQuery[string](call, "replaces"); {
	case text == nil:
		return nil, nil
	case *text == "none":
		return new(approvals.Hash), nil
	default:
		hash, err := approvals.ParseHash(*text)
		if err != nil {
			return nil, failure(http.StatusBadRequest, "replaces: %v, or none", err)
		}
		return &hash, nil
	}
}

// Installed answers an upload. By then another upload may have taken its place
// in the widget, so Version says which this one was.
type Installed struct {
	gate.Widget
	Version approvals.Version `json:"installed"`

	// Deleted is the number of the waiting version that the upload deleted, if any.
	Deleted string `json:"deleted,omitempty"`
}
