package gate

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/storetest"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// runLarge approves an upload that has a video of random bytes, and returns that and the package's address.
func (n node) runLarge(t *testing.T) ([]byte, Address) {
	t.Helper()
	video := make([]byte, widget.LargestWhole+3*widget.PieceBytes+17)
	_, _ = rand.NewChaCha8([32]byte{}).Read(video) // it never fails
	v := n.storeUnchecked(t, map[string]string{"film.mp4": string(video), ".env": string(video)})
	must(t, n.ledger.ApproveUpload(t.Context(), "reviewer", v, approvals.Consent{Shown: approvals.Unsigned}))
	address, err := n.Running(notes)
	must(t, err)
	return video, address
}

func (n node) ask(t *testing.T, a Address, file, ranges string) (*httptest.ResponseRecorder, error) {
	r, w := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil), httptest.NewRecorder()
	if a.File = file; ranges != "" {
		r.Header.Set("Range", "bytes="+ranges)
	}
	body, _, err := n.File(t.Context(), a, Form{OneRange: ranges != ""})
	if err != nil {
		return w, err
	}
	w.Header().Set("Content-Type", body.ContentType)
	return w, n.cache.Send(w, r, body, "v")
}

func TestOnlyWhatIsAskedForIsRead(t *testing.T) {
	n := startNode(t, storetest.SQLite(t))
	video, address := n.runLarge(t)
	if w, err := n.ask(t, address, "index.html", ""); err != nil || w.Body.String() != "page" || n.link.bytesRead > 4<<10 {
		t.Errorf("the page is %q, %v, after reading %d bytes", w.Body, err, n.link.bytesRead)
	}

	var etag string
	for _, first := range []int{0, widget.PieceBytes - 1, widget.PieceBytes, widget.LargestWhole + 5, len(video) - 1000} {
		n.link.bytesRead = 0
		w, err := n.ask(t, address, "film.mp4", fmt.Sprint(first, "-", first+999))
		if err != nil || w.Code != http.StatusPartialContent || w.Body.String() != string(video[first:first+1000]) || n.link.bytesRead > 2*widget.PieceBytes {
			t.Errorf("from %d: status %d, %v, after reading %d bytes", first, w.Code, err, n.link.bytesRead)
		}
		etag = w.Header().Get("Etag")
	}
	if w, err := n.ask(t, address, "film.mp4", ""); err != nil || w.Body.String() != string(video) || w.Header().Get("Etag") != etag {
		t.Errorf("the whole file has %d bytes and the ETag %s, %v; its ranges have %s", w.Body.Len(), w.Header().Get("Etag"), err, etag)
	}
	if _, err := n.ask(t, address, ".env", "0-9"); !errors.Is(err, ErrNotFound) {
		t.Errorf("a range of a secret gave %v", err)
	}
}

func TestNoStoredByteIsSentUnchecked(t *testing.T) {
	n := startNode(t, storetest.SQLite(t))
	video, address := n.runLarge(t)
	spoil := func(data []byte) {
		digest := sha256.Sum256(data)
		storetest.Exec(t, n.database, "UPDATE blobs SET data = $2 WHERE digest = $1", digest[:], make([]byte, len(data)))
	}
	spoil([]byte("page"))
	spoil(video[widget.PieceBytes : 2*widget.PieceBytes])
	for _, asked := range [][2]string{{"index.html", ""}, {"film.mp4", ""}, {"film.mp4", fmt.Sprint(widget.PieceBytes+1, "-")}} {
		if w, err := n.ask(t, address, asked[0], asked[1]); !errors.Is(err, ErrChanged) || w.Body.Len() > 0 || w.Header().Get("Content-Range") != "" {
			t.Errorf("%q gave %d bytes, %v", asked, w.Body.Len(), err)
		}
	}
	if w, _ := n.ask(t, address, "film.mp4", "0-"); w.Body.String() != string(video[:widget.PieceBytes]) {
		t.Errorf("%d bytes were sent, want those before the damage", w.Body.Len())
	}

	storetest.Exec(t, n.database, `UPDATE blobs SET data = CAST(replace(data, 'film.mp4', 'film.mp3') AS BLOB) WHERE CAST(data AS TEXT) LIKE '[{"path"%'`)
	if _, err := startNode(t, n.database).ask(t, address, "widget.json", ""); !errors.Is(err, ErrChanged) {
		t.Errorf("with another list of files, got %v", err)
	}
}
