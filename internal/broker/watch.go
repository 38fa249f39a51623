package broker

import (
	"encoding/json"
	"io"
	"net/http"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
)

// A page learns that a session has ended from one request, which is answered when
// there is news. Since the news ends the response, a proxy that buffers cannot hold it back.
const (
	watchMethod = "session.watch"
	maxWatched  = 400

	// heartbeat is how often a space is sent meanwhile, so that the page can notice silence.
	heartbeat = 10 * time.Second
)

// watch is a page's sessions, which may be of any publisher. Their tokens are its only credentials.
type watch struct {
	Sessions []struct {
		Token string            `json:"token"`
		State gate.SessionState `json:"state"` // as the page knows it
	} `json:"sessions"`
}

func readWatch(params json.RawMessage) (*watch, error) {
	var w watch
	if json.Unmarshal(params, &w) != nil || len(w.Sessions) == 0 {
		return nil, invalidParams(`send {"sessions": [{"token": "...", "state": "..."}]}`)
	}
	if len(w.Sessions) > maxWatched {
		return nil, overLimit(maxWatched, "one request watches at most %d sessions; send several", maxWatched)
	}
	return &w, nil
}

// serveWatch answers once any session stands otherwise than the page knows, or the server stops.
func (b *Broker) serveWatch(w http.ResponseWriter, r *http.Request, id json.RawMessage, page *watch) {
	w.Header().Set("X-Accel-Buffering", "no") // for nginx
	w.WriteHeader(http.StatusOK)
	standings, isNews, err := b.judge(r, page, sharedLookAge)
	if !isNews {
		ids := make([]approvals.ID, len(standings))
		for i, s := range standings {
			ids[i] = s.ID
		}
		news := make(chan struct{}, 1)
		news <- struct{}{} // for whatever has happened since they were judged
		defer b.Gate.Watch(ids, news)()

		for !isNews && b.awaitNews(w, r, news, standings) {
			// The gate has just looked at each folder.
			standings, isNews, err = b.judge(r, page, heartbeat)
		}
	}
	respond(w, id, map[string]any{"sessions": standings}, b.explain(r, err))
}

func (b *Broker) judge(r *http.Request, page *watch, maxAge time.Duration) (standings []gate.Standing, isNews bool, err error) {
	standings = make([]gate.Standing, len(page.Sessions))
	for i, known := range page.Sessions {
		if standings[i], err = b.Gate.Standing(r.Context(), known.Token, maxAge); err != nil {
			return nil, true, err
		}
		// Nobody can hold a request with a token that is not ours.
		isNews = isNews || standings[i].State != known.State || known.State == gate.Expired
	}
	return standings, isNews, nil
}

// awaitNews reports whether the sessions are to be judged again. Otherwise the request must end.
func (b *Broker) awaitNews(w http.ResponseWriter, r *http.Request, news <-chan struct{}, standings []gate.Standing) bool {
	// All pages get their heartbeat at one moment, which costs far less than waking for each.
	wait := heartbeat - time.Duration(time.Now().UnixNano())%heartbeat
	for _, s := range standings {
		if !s.Expires.IsZero() {
			wait = min(wait, time.Until(s.Expires))
		}
	}
	select {
	case <-news:
		return true
	case <-time.After(wait):
		_, _ = io.WriteString(w, " ") // if this fails, the request's context ends
		_ = http.NewResponseController(w).Flush()
		return true
	case <-r.Context().Done():
		return false
	case <-b.Stopping:
		return false
	}
}
