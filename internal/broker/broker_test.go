package broker

import (
	"bytes"
	"context"
	"errors"
	"io"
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

func TestBodyIsSpooledOnlyWithASlot(t *testing.T) {
	const limit = 1 << 20
	for _, size := range []int{0, smallBody, smallBody + 1, limit, limit + 1} {
		for _, length := range []int64{int64(size), -1} {
			large := false
			received, err := receive(bytes.NewReader(make([]byte, size)), length, limit, func() error { large = true; return nil })
			body, _ := io.ReadAll(received.reader())
			received.close()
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
			if _, err := s.take(ctx, memoryLimit, gate.Caller{ID: id, User: user}); (err == nil) != want {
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
