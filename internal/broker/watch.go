package broker

import (
	"bytes"
	"context"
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
	heartbeat = 20 * time.Second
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
	standings, isNews, err := b.judge(r.Context(), page, maxScanAge)
	if isNews {
		w.WriteHeader(http.StatusOK)
		b.answerWatch(r.Context(), w, id, standings, err)
		return
	}
	hold(w, r, func(ctx context.Context, w io.Writer) {
		standings, err := b.awaitNews(ctx, w, page, standings)
		b.answerWatch(ctx, w, id, standings, err)
	})
}

func (b *Broker) answerWatch(ctx context.Context, w io.Writer, id json.RawMessage, standings []gate.Standing, err error) {
	var answer bytes.Buffer // since each write to a held response is sent at once
	respond(&answer, id, map[string]any{"sessions": standings}, b.explain(ctx, err))
	_, _ = answer.WriteTo(w) // a client that has left is no error of ours
}

func (b *Broker) judge(ctx context.Context, page *watch, maxAge time.Duration) (standings []gate.Standing, isNews bool, err error) {
	standings = make([]gate.Standing, len(page.Sessions))
	for i, known := range page.Sessions {
		if standings[i], err = b.Gate.Standing(ctx, known.Token, maxAge); err != nil {
			return nil, true, err
		}
		// Nobody can hold a request with a token that is not ours.
		isNews = isNews || standings[i].State != known.State || known.State == gate.Expired
	}
	return standings, isNews, nil
}

// awaitNews writes heartbeats until the standings differ from what the page knows, or the request must end.
func (b *Broker) awaitNews(ctx context.Context, w io.Writer, page *watch, standings []gate.Standing) (_ []gate.Standing, err error) {
	var ids []approvals.ID
	judgeAgain := time.Now().Add(approvals.MaxSession)
	for _, s := range standings {
		ids = append(ids, s.ID)
		// An ended session has no time. If an edit ended it, that may be undone before the gate has seen it.
		if s.Expires.Before(judgeAgain) {
			judgeAgain = s.Expires
		}
	}
	news := make(chan struct{}, 1)
	news <- struct{}{} // for whatever has happened since they were judged
	defer b.Gate.Watch(ids, news)()

	beat := time.NewTimer(heartbeat)
	for isNews := false; !isNews; {
		// All pages get their heartbeat at one moment, which costs far less than waking for each.
		wait := heartbeat - time.Duration(time.Now().UnixNano())%heartbeat
		if left := time.Until(judgeAgain); left > 0 {
			wait = min(wait, left)
		}
		beat.Reset(wait)
		select {
		case <-ctx.Done():
			return standings, nil
		case <-b.Stopping:
			return standings, nil
		case <-news:
		case now := <-beat.C:
			_, _ = io.WriteString(w, " ") // if this fails, ctx ends
			if now.Before(judgeAgain) {
				continue
			}
		}
		standings, isNews, err = b.judge(ctx, page, heartbeat) // the gate has just looked at each folder
	}
	return standings, err
}
