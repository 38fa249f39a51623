package integration_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// What became of a page's watch, for the counts.
const (
	heardStop   = "page heard of a stop"
	heardUpdate = "page heard of an update"
	heldAgain   = "watch held again"
)

// openPage is a host page. It holds one watch for its frames, as <widget-frame> does.
type openPage struct {
	load   *load
	client *http.Client

	// Its first frames are of widgets that nothing ever stops.
	sessions []session

	// news are the states in which its last frame may be after this round. With none, that frame is steady too.
	news []string
}

// expectedNews is what this round must tell the frames of a widget.
type expectedNews struct {
	id     string
	states []string
}

func stopOf(id string) expectedNews { return expectedNews{id, []string{"ended", "reopenable"}} }

// openPages opens a page over each protocol, and returns once Caddy holds their watches.
// Each stays open until it hears its news, or ctx ends.
func (s *soak) openPages(ctx context.Context, open *sync.WaitGroup, news expectedNews) {
	sessions := slices.Clone(s.steady)
	if news.id != "" {
		sessions = append(sessions, s.openSession(news.id, "u2"))
	}
	for _, c := range s.load.clients {
		page := &openPage{s.load, &http.Client{Transport: c.Transport}, sessions, news.states}
		held := make(chan struct{})
		onHeld := sync.OnceFunc(func() { close(held) })
		open.Go(func() {
			defer onHeld()
			if err := page.watch(ctx, onHeld); err != nil {
				s.t.Errorf("a page with %q: %v", news.id, err)
			}
		})
		<-held
	}
}

func (p *openPage) watch(ctx context.Context, onHeld func()) error {
	for wasHeld := false; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		body, err := p.ask(ctx, func() { wasHeld = true; onHeld() })
		if err != nil {
			p.load.count(droppedAsk)
			continue
		}
		var answer struct {
			Result struct{ Sessions []struct{ State string } }
		}
		if json.Unmarshal(body, &answer) != nil || len(answer.Result.Sessions) != len(p.sessions) {
			return fmt.Errorf("its watch was answered %.300q", body)
		}
		switch first := slices.IndexFunc(answer.Result.Sessions, func(s struct{ State string }) bool { return s.State != "current" }); {
		case first < 0: // a reload has ended the request
			p.load.count(heldAgain)
		case !wasHeld || first < len(p.sessions)-1 || !slices.Contains(p.news, answer.Result.Sessions[first].State):
			return fmt.Errorf("frame %d was stopped without cause: %s", first, body)
		case answer.Result.Sessions[first].State == "outdated":
			p.load.count(heardUpdate)
			return nil
		default:
			p.load.count(heardStop)
			return nil
		}
	}
	if p.news != nil {
		return errors.New("it never heard its news")
	}
	return nil
}

func (p *openPage) ask(ctx context.Context, onHeld func()) ([]byte, error) {
	call := rpcBody("session.watch", watchParams("current", p.sessions...))
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+loopback(p.load.s.httpPort)+"/_widgets/call", strings.NewReader(call))
	if err != nil {
		return nil, err
	}
	req.Host = gateHost
	res, err := p.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	first := make([]byte, 1)
	if _, err := io.ReadFull(res.Body, first); err != nil {
		return nil, err
	}
	if first[0] == ' ' { // the first heartbeat
		onHeld()
	}
	rest, err := io.ReadAll(res.Body)
	return append(first, rest...), err
}

// While no request is under way, only a watch keeps a goroutine in these packages.
var watchingStack = regexp.MustCompile(`/internal/(broker|gate)\.`)

func (s *server) holdsWatches() bool {
	return slices.ContainsFunc(s.goroutines(), watchingStack.MatchString)
}

// awaitNoWatches belongs before the next reload, which would end them whether or not their pages had left.
func (s *server) awaitNoWatches() {
	eventually(s.t, "the watches of the pages that have left are gone", func() bool { return !s.holdsWatches() })
}
