package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/caddywidgets/caddy-widgets/bench/internal/rig"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
)

// heartbeat is how often a server writes to each page that waits.
const heartbeat = 20 * time.Second

// pageServer is what holds the pages' requests.
type pageServer struct {
	name            string
	overTLS, isBare bool
}

// pages measures what open pages cost while nothing happens, and how soon they hear of a revocation.
func (b bench) pages(ctx context.Context) (string, error) {
	var all []figure
	for _, server := range []pageServer{{"HTTP/2 over TLS", true, false}, {"net/http alone, HTTP/2 over TLS", true, true}, {"HTTP/1.1", false, false}} {
		rows := []figure{
			{what: fmt.Sprintf("%s: %d idle pages, of a core", server.name, b.openPages), unit: "%"},
			{what: server.name + ": resident memory for each", unit: " kB"},
			{what: server.name + ": until all have heard of a revocation", unit: " ms"},
			{what: server.name + ": the same for one page", unit: " ms"},
		}
		for range b.rounds {
			values, err := b.pagesRound(ctx, server)
			if err != nil {
				return "", err
			}
			for i, value := range values {
				rows[i].values = append(rows[i].values, value)
			}
		}
		all = append(all, rows...)
	}
	return figures(all), nil
}

func (b bench) pagesRound(ctx context.Context, server pageServer) ([]float64, error) {
	n, err := b.newNode()
	if err != nil {
		return nil, err
	}
	url := n.url(gate.CallPath)
	if server.overTLS {
		port, err := rig.FreePort()
		if err != nil {
			return nil, err
		}
		n.sites = fmt.Sprintf("https://%s:%d {\ntls internal\nwidget_approval\n}\n", host, port)
		url = fmt.Sprintf("https://127.0.0.1:%d%s", port, gate.CallPath)
		if server.isBare {
			self, err := os.Executable()
			if err != nil {
				return nil, err
			}
			n.command = []string{self, "-bare", loopback(n.port), loopback(port)}
		}
	}
	if err := n.start(ctx); err != nil {
		return nil, err
	}
	defer n.stop()

	var one *crowd
	if err := n.installSmall(ctx, 0); err != nil {
		return nil, err
	}
	// The certificate takes a moment.
	if err := await(ctx, func() (err error) { one, err = n.openPages(ctx, url, 1); return err }); err != nil {
		return nil, err
	}
	alone, err := one.revoke(ctx)
	if err = errors.Join(err, n.installSmall(ctx, 0)); err != nil {
		return nil, err
	}
	before, err := n.statusKiB("VmRSS:")
	if err != nil {
		return nil, err
	}
	many, err := n.openPages(ctx, url, b.openPages)
	if err != nil {
		return nil, err
	}
	time.Sleep(5 * time.Second) // for the garbage of the handshakes to be collected
	share, shareErr := n.cpuShare(heartbeat)
	after, memoryErr := n.statusKiB("VmRSS:")
	together, err := many.revoke(ctx)
	return []float64{100 * share, (after - before) * 1.024 / float64(b.openPages), together, alone}, errors.Join(shareErr, memoryErr, err)
}

// crowd is pages that each have a connection, and a request on it that waits for news.
type crowd struct {
	node    *node
	waiting errgroup.Group
}

func (n *node) openPages(ctx context.Context, url string, count int) (*crowd, error) {
	c := &crowd{node: n}
	var opening errgroup.Group
	opening.SetLimit(16)
	for i := range count {
		opening.Go(func() error {
			token, err := n.openSession(ctx, fmt.Sprint("user ", i))
			if err != nil {
				return err
			}
			page := &http.Transport{ForceAttemptHTTP2: true, TLSClientConfig: &tls.Config{ServerName: host, InsecureSkipVerify: true}}
			if err := watch(ctx, page, url, token, "", gate.Current); err != nil {
				return err
			}
			c.waiting.Go(func() error {
				defer page.CloseIdleConnections()
				return watch(ctx, page, url, token, gate.Current, gate.Ended)
			})
			return nil
		})
	}
	err := opening.Wait()
	time.Sleep(100 * time.Millisecond) // for the last request to arrive
	return c, err
}

// revoke returns the milliseconds until every page has heard.
func (c *crowd) revoke(ctx context.Context) (float64, error) {
	began := time.Now()
	if _, err := c.node.call(ctx, http.MethodPost, "/api/widgets/"+smallID(0)+"/revoke", nil); err != nil {
		return 0, err
	}
	err := c.waiting.Wait()
	return 1000 * time.Since(began).Seconds(), err
}

// watch asks as a browser does, and checks the answer.
func watch(ctx context.Context, page *http.Transport, url, token string, known, want gate.SessionState) error {
	body := rpc("session.watch", fmt.Sprintf(`{"sessions":[{"token":%q,"state":%q}]}`, token, known))
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	req.Host, req.Header = host, rig.BrowserHeader("empty")
	res, err := page.RoundTrip(req)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	answer, err := io.ReadAll(res.Body)
	if err == nil && !bytes.Contains(answer, fmt.Appendf(nil, `"state":%q`, want)) {
		err = fmt.Errorf("a watch was answered %s, want %s", answer, want)
	}
	return err
}
