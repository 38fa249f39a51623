package filecache

import (
	"bytes"
	"net/http"
	"runtime"
	"slices"
	"time"
)

// net/http gives a body this small its Content-Length, at less cost than a header of ours.
const measuredByServer = 2 << 10

// Send answers a GET or HEAD with body, whose Content-Type the caller has set.
// The version goes into the ETag; it stands for the other headers of the
// response, so that a client does not keep a copy that has outdated ones.
func (c *Cache) Send(w http.ResponseWriter, r *http.Request, body *Body, version string) error {
	h := w.Header()
	// Later middleware may edit values in place, so each response gets its own,
	// cut from one allocation.
	values := make([]string, 5)
	set := func(name, value string) {
		values[0] = value
		h[name], values = values[:1:1], values[1:]
	}

	sent, coding, err := c.choose(r, body)
	if err != nil {
		return err
	}
	if vary := h["Vary"]; len(vary) > 0 {
		h["Vary"] = append(vary, "Accept-Encoding")
	} else {
		set("Vary", "Accept-Encoding")
	}
	if coding != "" {
		set("Content-Encoding", coding)
	}
	if len(h["Cache-Control"]) == 0 {
		set("Cache-Control", "no-cache")
	}
	set("Etag", `"`+sent.tag+"."+version+`"`)

	if isConditional(r) {
		// ServeContent gives no length to a coded body, and would leave ours on a 412.
		if coding != "" && len(r.Header["If-Match"]) == 0 {
			set("Content-Length", sent.length)
		}
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(sent.bytes))
	} else {
		if coding == "" { // a range is of the plain body, so it cannot resume this one
			set("Accept-Ranges", "bytes")
		}
		if coding == "" || len(sent.bytes) > measuredByServer {
			set("Content-Length", sent.length)
		}
		w.WriteHeader(http.StatusOK)
		_, _ = w.Write(sent.bytes) // a client that has left is no error of ours
	}
	runtime.KeepAlive(sent) // see Cache.inUse
	return nil
}

func isConditional(r *http.Request) bool {
	return len(r.Header["If-None-Match"]) > 0 || len(r.Header["Range"]) > 0 || len(r.Header["If-Match"]) > 0
}

// choose returns body in the best coding that r accepts.
func (c *Cache) choose(r *http.Request, body *Body) (sent *Body, coding string, err error) {
	if body.codings == nil || len(r.Header["Range"]) > 0 {
		return body, "", nil
	}
	for _, coding := range c.negotiate(r, body.codings) {
		if coding == "identity" {
			break
		}
		if i := slices.Index(body.codings, coding); i >= 0 {
			key := Key{Digest: body.digest, coding: body.codings[i]}
			sent, err := c.get(r.Context(), key, func() (*Body, error) { return body.compress(key.coding) })
			return sent, key.coding, err
		}
	}
	return body, "", nil
}
