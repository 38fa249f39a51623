package main

// This file has the inputs that a running widget brings: its files, its calls and its data.

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing/fstest"

	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/userdata"
)

// manyImports loads a page that has not been asked for yet, whose imports the server must find and name.
func manyImports(t *trial, count int) func(int) {
	t.ownOrigins = true
	t.sites = fmt.Sprintf("http://%s:%d {\nremote_components {\nroot .\n}\n}\n", proxyHost, t.port)
	t.restart()
	return func(round int) {
		files := smallPackage(round)
		files["index.html"].Data = []byte(`<script type="module" src="0.js"></script>`)
		for i := range count {
			code := minified(10_000, round*count+i)
			if i+1 < count {
				code = fmt.Sprintf(`import"./%d.js";`, i+1) + code
			}
			files[fmt.Sprint(i, ".js")] = &fstest.MapFile{Data: []byte(code)}
		}
		p := t.sign(files)
		folder := t.save(p)
		t.upload(p)
		t.approve(p)
		var session gate.Session
		t.check(json.Unmarshal(t.route("POST /api/widgets/{id}/sessions", p.ID, []byte(`{"user": "a"}`)...), &session))
		own, err := url.Parse(session.URL)
		if t.check(err); t.err != nil {
			return
		}
		for _, when := range []string{"first", "next"} {
			t.want(t.load("A page in `root`, "+when+" request", proxyHost, "/"+folder+"/", "iframe"), "<5.js>", 1)
			t.want(t.load("A page on its own origin, "+when+" request", own.Host, "/", "iframe"), "<5.js>", 1)
			t.load("A script on its own origin, "+when+" request", own.Host, "/1.js", "script")
		}
	}
}

// storedKeys has one user's notes of 200 bytes.
func storedKeys(t *trial, count int) func(int) {
	t.check(t.installSmall(t.ctx, 0))
	id := t.sign(smallPackage(0)).ID
	return func(int) {
		token := t.session() // an erasure ends the last one
		for first := 0; first < count; first += userdata.MaxBatch {
			_, err := t.ask(t.ctx, token, rpc("storage.batch", batchOf("writes", "storage.set", first, userdata.MaxBatch)))
			t.check(err)
		}
		t.rpc(token, "storage.set", noteParams(0))
		t.want(t.rpc(token, "storage.get", noteParams(1)), note, 1)
		t.want(t.rpc(token, "storage.list", `{}`), `"note `, count)
		t.want(t.rpc(token, "storage.entries", `{"prefix": "note 1"}`), note, (count-1)/9)
		t.want(t.route("GET /api/users/{user}/data", id), note, count)
		t.route("DELETE /api/users/{user}/data", id)
	}
}

func batchedCalls(t *trial, count int) func(int) {
	t.check(t.installSmall(t.ctx, 0))
	token := t.session()
	return func(round int) {
		writes, reads := batchOf("writes", "storage.set", round*count, count), batchOf("reads", "storage.get", round*count, count)
		t.want(t.rpcAs("`storage.batch` of writes", token, "storage.batch", writes), `"result":{}`, count)
		t.want(t.rpcAs("`storage.batch` of reads", token, "storage.batch", reads), note, count)
	}
}

var note = strings.Repeat("A note. ", 25)

func noteParams(i int) string { return fmt.Sprintf(`{"key":"note %d","value":%q}`, i, note) }

func batchOf(kind, method string, first, count int) string {
	calls := make([]string, count)
	for i := range calls {
		calls[i] = fmt.Sprintf(`{"number":%d,"method":%q,"params":%s}`, i+1, method, noteParams(first+i))
	}
	return fmt.Sprintf(`{"writer":"from-%d",%q:[%s]}`, first, kind, strings.Join(calls, ","))
}

// fetchedText has an API whose answers must be searched for the secret that it is sent.
func fetchedText(t *trial, kilobytes int) func(int) {
	text := minified(kilobytes*1000, 0)
	answer := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "key ", r.Header.Get("X-Key") != "", ", identity ", r.Header.Get("Authorization") != "", text)
	})
	open, keyed := httptest.NewServer(answer), httptest.NewServer(answer)
	t.servers = append(t.servers, open, keyed)
	t.gateLines = fmt.Sprintf("secret %s %s X-Key a-secret-of-the-benchmark", smallID(0), keyed.URL)
	t.restart()
	t.check(t.install(t.ctx, smallID(0), withPermissions("identity", "net:"+open.URL, "net:"+keyed.URL)))
	token := t.session()
	return func(int) {
		t.want(t.rpc(token, "net.fetch", fmt.Sprintf(`{"url":%q}`, open.URL)), "key false, identity false", 1)
		t.want(t.rpcAs("`net.fetch` with a secret and an identity", token, "net.fetch", fmt.Sprintf(`{"url":%q,"identify":true}`, keyed.URL)), "key true, identity true", 1)
		t.load("`GET /_widgets/jwks.json`", host, "/_widgets/jwks.json", "empty")
	}
}

func watchedSessions(t *trial, count int) func(int) {
	t.check(t.installSmall(t.ctx, 0))
	sessions := make([]string, count)
	for i := range sessions {
		sessions[i] = fmt.Sprintf(`{"token":%q}`, t.session())
	}
	return func(int) {
		t.want(t.rpc("", "session.watch", `{"sessions":[`+strings.Join(sessions, ",")+`]}`), `"current"`, count)
	}
}
