package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing/fstest"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/bench/internal/rig"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/safefetch"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// callsBench is a node with one widget of ten files in a folder, and a session of it.
type callsBench struct {
	bench
	*node
	api, token string
	version    approvals.Version
}

var (
	smallAnswer = strings.Repeat("0123456789abcde\n", 64)
	largeAnswer = bytes.Repeat([]byte{0xff}, safefetch.MaxBody)

	callClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}}
)

func (b bench) calls(ctx context.Context) (string, error) {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/large" {
			_, _ = w.Write(largeAnswer)
		} else {
			_, _ = io.WriteString(w, smallAnswer)
		}
	}))
	defer api.Close()
	c := &callsBench{bench: b, api: api.URL}
	err := c.prepare(ctx)
	if c.node != nil {
		defer c.stop()
	}

	all := []figure{
		{"Checking a call of a ten-file widget", " µs", "100 µs", nil},
		{"A whole call over HTTP, less its preflight", " µs", "", nil},
		{"`storage.set` with 5,000 keys, to its time with 50", "x", "2x", nil},
		{"`net.fetch` of 1 KB, to the rate of `reverse_proxy`", "x", "0.5x", nil},
		{"Peak memory with fifty 10 MiB fetches at once", " MiB", "400 MiB", nil},
	}
	for i, measure := range []func(context.Context) ([]float64, error){c.checking, c.calling, c.storing, c.fetching, c.peakMemory} {
		if err == nil {
			all[i].values, err = measure(ctx)
		}
	}
	if err != nil {
		return "", err
	}
	return figures(all), nil
}

func (c *callsBench) prepare(ctx context.Context) (err error) {
	if c.node, err = c.newNode(); err != nil {
		return err
	}
	files := smallPackage(0)
	manifest := files[widget.ManifestName]
	manifest.Data = bytes.Replace(manifest.Data, []byte(`"storage"`), fmt.Appendf(nil, `"storage", "net:%s"`, c.api), 1)
	for i := len(files); i < 10; i++ {
		files[fmt.Sprintf("assets/%d.js", i)] = &fstest.MapFile{Data: []byte(smallPage)}
	}
	pkg, err := widget.Read(files)
	if err != nil {
		return err
	}
	c.gateLines = fmt.Sprint("root packages\napprove ", smallID(0), " ", pkg.Hash)
	c.sites, c.version = fmt.Sprintf("http://%s:%d {\nreverse_proxy %s\n}\n", proxyHost, c.port, c.api), pkg.Version()
	if err := errors.Join(os.CopyFS(filepath.Join(c.node.dir, "packages", smallID(0)), files), c.start(ctx)); err != nil {
		return err
	}
	c.token, err = c.openSession(ctx, "user")
	return err
}

func (n *node) openSession(ctx context.Context, user string) (token string, err error) {
	var session gate.Session
	answer, err := n.call(ctx, http.MethodPost, "/api/widgets/"+smallID(0)+"/sessions", fmt.Appendf(nil, `{"user": %q}`, user))
	if err == nil {
		err = json.Unmarshal(answer, &session)
	}
	return session.Token, err
}

func rpc(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
}

// ask makes a call, which must have a result, and returns the size of the answer.
func (n *node) ask(ctx context.Context, token, body string) (int64, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, n.url(gate.CallPath), strings.NewReader(body))
	if err != nil {
		return 0, err
	}
	req.Host, req.Header["Authorization"] = host, []string{"Bearer " + token}
	res, err := callClient.Do(req)
	if err != nil {
		return 0, err
	}
	defer res.Body.Close()
	start, err := io.ReadAll(io.LimitReader(res.Body, 256))
	if err != nil || !bytes.Contains(start, []byte(`"id":1,"result":`)) {
		return 0, errors.Join(fmt.Errorf("%s was answered %s", body, start), err)
	}
	rest, err := io.Copy(io.Discard, res.Body)
	return int64(len(start)) + rest, err
}

// rate has wrk send one request again and again. Without a body it is no call.
func (c *callsBench) rate(ctx context.Context, wrk rig.Wrk, method, toHost, body string) (float64, error) {
	if body != "" {
		if _, err := c.ask(ctx, c.token, body); err != nil {
			return 0, err
		}
	}
	// An error of JSON-RPC has the status 200, so wrk would not count it.
	script := fmt.Sprintf(`wrk.method, wrk.body = %q, %q
		wrk.headers["Host"], wrk.headers["Authorization"] = %q, %q
		function response(status, headers, body) if body:find('"error"', 1, true) then os.exit(1) end end`, method, body, toHost, "Bearer "+c.token)
	path := filepath.Join(c.node.dir, "request.lua")
	if err := os.WriteFile(path, []byte(script), 0o600); err != nil {
		return 0, err
	}
	return wrk.Rate(ctx, "--script", path, c.url(gate.CallPath))
}

// inRounds leaves out a first round, which only warms up.
func (c *callsBench) inRounds(measure func() (float64, error)) (values []float64, err error) {
	for range c.rounds + 1 {
		value, err := measure()
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values[1:], nil
}

// checking times the gate's check alone, in this process, on the node's folder and database.
func (c *callsBench) checking(ctx context.Context) ([]float64, error) {
	db, err := openStore(c.defaultDatabase())
	if err != nil {
		return nil, err
	}
	defer db.Close()
	ledger := approvals.NewLedger(approvals.NewReplica(db), approvals.Options{Configured: []approvals.Version{c.version}, MaxStaleness: time.Hour})
	if err := ledger.Sync(ctx); err != nil {
		return nil, err
	}
	g := gate.New(ledger, db, gate.NewPackageIndex(filepath.Join(c.node.dir, "packages")), nil, nil)
	defer g.Close()
	return c.inRounds(func() (float64, error) {
		const checks = 5000
		began := time.Now()
		for range checks {
			if _, err := g.Authenticate(ctx, c.token, 0); err != nil {
				return 0, err
			}
		}
		return time.Since(began).Seconds() * 1e6 / checks, nil
	})
}

// calling is how much longer a call that does nothing takes than its preflight.
// With one connection, no two calls share a look at the folder.
func (c *callsBench) calling(ctx context.Context) ([]float64, error) {
	alone := c.wrk
	alone.Connections = 1
	return c.inRounds(func() (float64, error) {
		checked, err := c.rate(ctx, alone, http.MethodPost, host, rpc("session.check", `{"permission":"storage"}`))
		unchecked, otherErr := c.rate(ctx, alone, http.MethodOptions, host, "")
		return 1e6/checked - 1e6/unchecked, errors.Join(err, otherErr)
	})
}

func (c *callsBench) storing(ctx context.Context) ([]float64, error) {
	set := func(token string, key int) (time.Duration, error) {
		began := time.Now()
		_, err := c.ask(ctx, token, rpc("storage.set", fmt.Sprintf(`{"key":"key %d","value":%q}`, key, smallAnswer[:200])))
		return time.Since(began), err
	}
	sizes, tokens := [2]int{5000, 50}, [2]string{}
	for i, keys := range sizes {
		var err error
		tokens[i], err = c.openSession(ctx, fmt.Sprint(keys))
		for key := 0; key < keys && err == nil; key++ {
			_, err = set(tokens[i], key)
		}
		if err != nil {
			return nil, err
		}
	}
	return c.inRounds(func() (float64, error) {
		var times [2][]float64
		for n := range 400 {
			took, err := set(tokens[n%2], n*37%sizes[n%2])
			if err != nil {
				return 0, err
			}
			times[n%2] = append(times[n%2], took.Seconds())
		}
		return rig.Median(times[0]) / rig.Median(times[1]), nil
	})
}

func (c *callsBench) fetching(ctx context.Context) ([]float64, error) {
	if _, answer, err := request(ctx, http.MethodGet, c.url(gate.CallPath), proxyHost, nil); string(answer) != smallAnswer {
		return nil, errors.Join(fmt.Errorf("reverse_proxy answered %.80q", answer), err)
	}
	return c.inRounds(func() (float64, error) {
		fetched, err := c.rate(ctx, c.wrk, http.MethodPost, host, rpc("net.fetch", fmt.Sprintf(`{"url":%q}`, c.api)))
		proxied, otherErr := c.rate(ctx, c.wrk, http.MethodGet, proxyHost, "")
		return fetched / proxied, errors.Join(err, otherErr)
	})
}

func (c *callsBench) peakMemory(ctx context.Context) ([]float64, error) {
	return c.inRounds(func() (float64, error) {
		c.stop()
		if err := c.start(ctx); err != nil {
			return 0, err
		}
		err := atOnce(50, func(int) error {
			size, err := c.ask(ctx, c.token, rpc("net.fetch", fmt.Sprintf(`{"url":"%s/large"}`, c.api)))
			if err == nil && size < safefetch.MaxBody*4/3 {
				err = fmt.Errorf("the answer has only %d bytes", size)
			}
			return err
		})
		if err != nil {
			return 0, err
		}
		return c.peakMiB()
	})
}
