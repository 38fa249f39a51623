package console

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/store"
	"github.com/caddywidgets/caddy-widgets/internal/storetest"
)

// consoleWithTrail has one entry a minute from the start of 2026: an upload by ci, but for one revocation by ada.
func consoleWithTrail(t *testing.T, entries int) *Console {
	t.Helper()
	db := storetest.Connect(t, storetest.SQLite(t), "default")
	must(t, db.Create(t.Context(), make([]byte, store.SecretSize), func(f store.Filler) error {
		for i := range entries {
			e := approvals.Event{Seq: uint64(i + 1), Time: time.Date(2026, 1, 1, 0, i, 0, 0, time.UTC), Who: "ci", Action: approvals.ActionInstall, ID: "acme.notes"}
			if i == 60 {
				e.Who, e.Action, e.ID = "ada", approvals.ActionRevoke, "acme.clock"
			}
			must(t, f.AddEvent(e))
		}
		return nil
	}))
	c := newConsole(t)
	c.Ledger = approvals.NewLedger(approvals.NewReplica(db), approvals.Options{})
	return c
}

func TestTheAuditTrailIsSearchedPagedAndExported(t *testing.T) {
	c := consoleWithTrail(t, exportPage+1)
	for query, want := range map[string]string{
		"id=Acme.Clock":                     "[61] <nil>",
		"who=ADA&id=&since=":                "[61] <nil>",
		"action=revoke&limit=1":             "[61] <nil>",
		"action=revoke&who=ci":              "[] <nil>",
		"who=ci&before=63&limit=2":          "[62 60] 60",
		"until=2026-01-01&limit=1":          "[1440] 1440",
		"since=2026-01-02&before=1443":      "[1442 1441] <nil>",
		"until=2026-01-01T02:01:00+02:00":   "[2 1] <nil>",
		"until=2026-01-01t00:00:00z":        "[1] <nil>",
		"widget=acme.notes":                 `"widget" is not a parameter`,
		"action=revoked":                    "not an action",
		"id=notes":                          "not a widget id",
		"who=ada&who=ci":                    "give it once",
		"who=%zz":                           "percent-encode",
		"since=2026-01-01T10:00":            "not a time",
		"since=2026-01-02&until=2026-01-01": "ends before it begins",
		"format=csv":                        "not a format",
		"format=jsonl&limit=5":              "leave out limit",
	} {
		var answer struct {
			Entries []struct{ Seq int }
			Next    any
			Error   string
		}
		res := ask(c, http.MethodGet, "/api/audit?"+query, bearer("approver"))
		must(t, json.Unmarshal(res.Body.Bytes(), &answer))
		var numbers []int
		for _, e := range answer.Entries {
			numbers = append(numbers, e.Seq)
		}
		isFound := res.Code == http.StatusOK && fmt.Sprint(numbers, answer.Next) == want
		if isRefused := res.Code == http.StatusBadRequest && strings.Contains(answer.Error, want); !isFound && !isRefused {
			t.Errorf("%s: got %d %.300s, want %s", query, res.Code, res.Body, want)
		}
	}

	for query, want := range map[string]int{"": exportPage + 1, "&who=ci": exportPage, "&who=nobody": 0} {
		res := ask(c, http.MethodGet, "/api/audit?format=jsonl"+query, bearer("approver"))
		lines := map[string]bool{}
		for line := range strings.Lines(res.Body.String()) {
			lines[line] = json.Valid([]byte(line))
		}
		if got := strings.Count(res.Body.String(), "\n"); got != want || len(lines) != want || res.Header().Get("Content-Type") != "application/jsonl" {
			t.Errorf("%q: %d lines, %d of them distinct, with the headers %v", query, got, len(lines), res.Header())
		}
	}
}

func TestADownloadThatFailsCannotPassForWhole(t *testing.T) {
	c := newConsole(t)
	server := httptest.NewServer(c.handler(Route{Roles: everyone, serve: func(_ *Console, call *call) (any, error) {
		return download{"text/plain", "a.txt", func(w io.Writer) error {
			if call.URL.Path == "/late" {
				_, _ = w.Write(make([]byte, 1<<16))
			}
			return approvals.ErrStorage
		}}, nil
	}}))
	defer server.Close()
	for path, want := range map[string]struct {
		status int
		err    error
	}{"/early": {http.StatusServiceUnavailable, nil}, "/late": {http.StatusOK, io.ErrUnexpectedEOF}} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+path, nil)
		must(t, err)
		request.Header.Set("Authorization", "Bearer approver")
		res, err := server.Client().Do(request)
		must(t, err)
		_, err = io.Copy(io.Discard, res.Body)
		if must(t, res.Body.Close()); res.StatusCode != want.status || !errors.Is(err, want.err) {
			t.Errorf("%s: got %d and %v", path, res.StatusCode, err)
		}
	}
}

func FuzzAnAuditSearchIsRefusedOrWellFormed(f *testing.F) {
	for _, seed := range []string{"id=acme.notes&action=revoke&limit=5", "since=2026-01-01&until=2026-01-01T00:00:00+01:00", "a;b=%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, query string) {
		s, err := parseAuditSearch(query)
		if _, malformed := approvals.ParseID(string(s.ID)); err == nil && (s.ID != "" && malformed != nil || s.limit > maxAuditPage) {
			t.Errorf("%q was read as %+v", query, s)
		}
	})
}
