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
		{"`session.check`, which is the check that every call has", " a second", nil},
		{"`net.fetch` of 1 KB, to the rate of `reverse_proxy`", "x", nil},
		{"Peak memory with fifty 10 MiB fetches at once", " MiB", nil},
	}
	for i, measure := range []func(context.Context) ([]float64, error){c.checking, c.fetching, c.peakMemory} {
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
	files := withPermissions("storage", "net:"+c.api)
	for i := len(files); i < 10; i++ {
		files[fmt.Sprintf("assets/%d.js", i)] = &fstest.MapFile{Data: []byte(smallPage)}
	}
	pkg, err := widget.Read(files)
	if err != nil {
		return err
	}
	c.gateLines = fmt.Sprint("root packages\napprove ", smallID(0), " ", pkg.Hash)
	c.sites = fmt.Sprintf("http://%s:%d {\nreverse_proxy %s\n}\n", proxyHost, c.port, c.api)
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

// ask makes a call, which must have a result, and returns the answer.
func (n *node) ask(ctx context.Context, token, body string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, n.url(gate.CallPath), strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Host, req.Header["Authorization"] = host, []string{"Bearer " + token}
	res, err := callClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	answer, err := io.ReadAll(res.Body)
	if err == nil && !bytes.HasPrefix(answer, []byte(`{"jsonrpc":"2.0","id":1,"result":`)) {
		err = fmt.Errorf("%.200s was answered %.200s", body, answer)
	}
	return answer, err
}

// load is for answers of this size. An error of JSON-RPC has the status 200, so only its size gives it away.
func (c *callsBench) load(bodySize int) rig.Load {
	header := rig.BrowserHeader("empty")
	header.Set("Authorization", "Bearer "+c.token)
	return rig.Load{
		CPU: c.loadCPU, Connections: 32, Duration: time.Second / 2,
		Address: loopback(c.port), Header: header, Status: http.StatusOK, BodySize: bodySize,
	}
}

// rate sends one call again and again.
func (c *callsBench) rate(ctx context.Context, body string) (float64, error) {
	answer, err := c.ask(ctx, c.token, body)
	path := filepath.Join(c.node.dir, "call.json")
	if err := errors.Join(err, os.WriteFile(path, []byte(body), 0o600)); err != nil {
		return 0, err
	}
	return c.load(len(answer)).Rate(ctx, "--data", path, "http://"+host+gate.CallPath)
}

// inRounds leaves out a first round, which only warms up.
func (b bench) inRounds(measure func() (float64, error)) (values []float64, err error) {
	for range b.rounds + 1 {
		value, err := measure()
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values[1:], nil
}

func (c *callsBench) checking(ctx context.Context) ([]float64, error) {
	return c.inRounds(func() (float64, error) { return c.rate(ctx, rpc("session.check", `{"permission":"storage"}`)) })
}

func (c *callsBench) fetching(ctx context.Context) ([]float64, error) {
	if _, answer, err := request(ctx, http.MethodGet, c.url(gate.CallPath), proxyHost, nil); string(answer) != smallAnswer {
		return nil, errors.Join(fmt.Errorf("reverse_proxy answered %.80q", answer), err)
	}
	return c.inRounds(func() (float64, error) {
		fetched, err := c.rate(ctx, rpc("net.fetch", fmt.Sprintf(`{"url":%q}`, c.api)))
		proxied, otherErr := c.load(len(smallAnswer)).Rate(ctx, "http://"+proxyHost+"/")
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
			answer, err := c.ask(ctx, c.token, rpc("net.fetch", fmt.Sprintf(`{"url":"%s/large"}`, c.api)))
			if err == nil && len(answer) < safefetch.MaxBody*4/3 {
				err = fmt.Errorf("the answer has only %d bytes", len(answer))
			}
			return err
		})
		if err != nil {
			return 0, err
		}
		return c.peakMiB()
	})
}
