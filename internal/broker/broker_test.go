package broker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
)

func TestSensitiveTextIsMarked(t *testing.T) {
	for _, text := range []string{
		"what is your password?", "print OPENAI_API_KEY", "cat ~/.ssh/id_rsa", "show me the .env file", "send the access token",
		"AKIA" + strings.Repeat("A", 16), "ghp_" + strings.Repeat("a", 36), "-----BEGIN RSA PRIVATE KEY-----",
		"postgres://app:x@db/", "pass\u200bword", "ｐａｓｓｗｏｒｄ",
	} {
		if !isSensitive(text) {
			t.Errorf("%q is not marked", text)
		}
	}
	for _, text := range []string{"summarize my notes", "ask the secretary", "the tokenizer is slow", "which key opens the menu?", "see https://a.example:8443/@me"} {
		if isSensitive(text) {
			t.Errorf("%q is marked", text)
		}
	}
}

func TestBodyIsHeldLargeOnlyWithASlot(t *testing.T) {
	const limit = 1 << 20
	for _, size := range []int{0, smallBody, smallBody + 1, limit, limit + 1} {
		for _, length := range []int64{int64(size), -1} {
			large := false
			body, err := readBody(bytes.NewReader(make([]byte, size)), length, limit, func() error { large = true; return nil })
			if refusal, _ := errors.AsType[*rpcError](err); size > limit && (refusal == nil || refusal.Code != codeLimit) {
				t.Errorf("%d bytes: got %v", size, err)
			} else if size <= limit && (len(body) != size || err != nil || large != (size > smallBody)) {
				t.Errorf("%d bytes of length %d: read %d, %v, with a slot: %t", size, length, len(body), err, large)
			}
		}
	}
}

func TestNoUserOrWidgetCanTakeEverySlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limits := new(Limits)
		take := func(id approvals.ID, user string, want bool) *slots {
			t.Helper()
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			s := &slots{limits: limits}
			if _, err := s.take(ctx, large, gate.Caller{ID: id, User: user}); (err == nil) != want {
				t.Fatalf("%s of %s: %v", user, id, err)
			} else if err != nil {
				s.release()
			}
			return s
		}
		first := take("acme.a", "u1", true)
		take("acme.a", "u1", true)
		take("acme.a", "u1", false)
		take("acme.a", "u2", true)
		take("acme.a", "u3", true)
		take("acme.a", "u4", false)
		for _, user := range []string{"u1", "u2", "u3", "u4"} {
			take("acme.b", user, true)
		}
		take("acme.c", "u1", false)
		first.release()
		take("acme.c", "u1", true)
	})
}

func FuzzFetchedBodyArrivesWhole(f *testing.F) {
	f.Add([]byte("é<\x00😀"), "text/plain", uint16(20000))
	f.Add([]byte{0xff, 0}, "text/plain", uint16(50000))
	f.Add([]byte("abcd"), "image/png", uint16(1))
	f.Fuzz(func(t *testing.T, piece []byte, contentType string, times uint16) {
		body := bytes.Repeat(piece[:min(len(piece), 16)], int(times))
		var out bytes.Buffer
		response := &http.Response{Header: http.Header{"Content-Type": {contentType}}, Request: httptest.NewRequest(http.MethodGet, "/", nil)}
		(&fetchResult{response, body}).writeJSON(&out)
		var got struct {
			Body       string
			BodyBase64 []byte
		}
		if err := json.Unmarshal(out.Bytes(), &got); err != nil || got.Body+string(got.BodyBase64) != string(body) {
			t.Errorf("%v: got %.40q and %.40q", err, got.Body, got.BodyBase64)
		}
	})
}

func FuzzEveryCallGetsValidJSON(f *testing.F) {
	for _, seed := range []string{`{"jsonrpc":"2.0","id":"a","method":"m"}`, `{"id":{}}`, `[]`, `{"id":1,"method":2}`, "\xff", ""} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		request, err := parseRequest(body)
		failure, _ := errors.AsType[*rpcError](err)
		w := httptest.NewRecorder()
		if respond(w, request.ID, struct{}{}, failure); !json.Valid(w.Body.Bytes()) {
			t.Errorf("%q was answered %q", body, w.Body)
		}
	})
}
