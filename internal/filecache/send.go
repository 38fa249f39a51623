package filecache

import (
	"bytes"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"time"
)

// Send answers a GET or HEAD with body, whose Content-Type the caller has set.
// The version goes into the ETag; it stands for the other headers of the
// response, so that a client does not keep a copy that has outdated ones.
func (c *Cache) Send(w http.ResponseWriter, r *http.Request, body *Body, version string) error {
	defer runtime.KeepAlive(body) // see Cache.inUse
	place, coding := -1, ""
	if w.Header().Get("Content-Encoding") == "" { // otherwise the operator says that the file is compressed already
		place, coding = c.choose(r, body)
	}
	etag := body.etag(coding, version)
	var sent *form
	if !hasCurrentCopy(r, etag) {
		var err error
		if sent, err = c.form(body, place); err != nil {
			return err
		}
	}

	h := w.Header()
	h.Add("Vary", "Accept-Encoding")
	if len(h["Cache-Control"]) == 0 {
		h.Set("Cache-Control", "no-cache")
	}
	h.Set("Etag", etag)
	if sent == nil {
		delete(h, "Content-Type")
		w.WriteHeader(http.StatusNotModified)
		return nil
	}

	if body.unread != nil {
		return sendRange(w, r, body.unread)
	}
	if coding != "" {
		h.Set("Content-Encoding", coding)
	}
	if isConditional(r) {
		// ServeContent gives no length to a coded body, and would leave ours on a 412.
		if coding != "" && len(r.Header["If-Match"]) == 0 {
			h.Set("Content-Length", sent.length)
		}
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(sent.bytes))
		return nil
	}
	if coding == "" { // a range is of the plain body, so it cannot resume this one
		h.Set("Accept-Ranges", "bytes")
	}
	h.Set("Content-Length", sent.length)
	w.WriteHeader(http.StatusOK)
	_, _ = w.Write(sent.bytes) // a client that has left is no error of ours
	return nil
}

// etag has no hyphen before the coding, or Caddy's encode would strip that from If-None-Match.
func (b *Body) etag(coding, version string) string {
	opening, dot := `"`, ""
	if coding != "" {
		dot = "."
		if b.encodings == fastEncodings { // the same text, but not the same bytes as when it is kept
			opening = `W/"`
		}
	}
	return opening + string(b.tag[:]) + dot + coding + "." + version + `"`
}

// hasCurrentCopy reports a browser that asks whether its one copy is still good, and
// it is. That is the commonest request of all, and needs no body compressed.
func hasCurrentCopy(r *http.Request, etag string) bool {
	copies := r.Header["If-None-Match"]
	return len(copies) == 1 && strings.TrimPrefix(copies[0], "W/") == strings.TrimPrefix(etag, "W/") && len(r.Header["If-Match"]) == 0
}

func isConditional(r *http.Request) bool {
	return len(r.Header["If-None-Match"]) > 0 || len(r.Header["Range"]) > 0 || len(r.Header["If-Match"]) > 0
}

// choose returns the best coding that r accepts and its place in the body's encodings, or -1 for none.
func (c *Cache) choose(r *http.Request, body *Body) (place int, coding string) {
	if body.encodings == nil || len(r.Header["Range"]) > 0 {
		return -1, ""
	}
	offered := body.encodings.names[:]
	for _, coding := range c.negotiate(r, offered) {
		if coding == "identity" {
			break
		}
		if place := slices.Index(offered, coding); place >= 0 {
			return place, offered[place]
		}
	}
	return -1, ""
}

func (c *Cache) form(body *Body, place int) (*form, error) {
	if place < 0 {
		return &body.plain, nil
	}
	compressed, isNew, err := body.compressedForm(place, c.compressors)
	if isNew {
		c.counts.RecordMisses(1)
		c.reweigh(body)
	}
	return compressed, err
}
