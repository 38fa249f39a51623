package console

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/catalog"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/storetest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// admit adds a holder whose token is its name.
func admit(t testing.TB, c Credentials, role Role, who string, publishers ...string) Credentials {
	t.Helper()
	must(t, c.Add(role, who, fmt.Sprintf("%x", sha256.Sum256([]byte(who))), publishers))
	return c
}

// newConsole admits one holder named for each role, and the API key "acme" for that publisher.
func newConsole(t testing.TB) *Console {
	t.Helper()
	credentials := admit(t, Credentials{}, APIKey, "acme", "acme")
	for _, role := range everyone {
		admit(t, credentials, role, string(role))
	}
	db := storetest.Open(t, storetest.SQLite(t))
	ledger := approvals.NewLedger(approvals.NewReplica(db), approvals.Options{MaxStaleness: time.Hour})
	must(t, ledger.Sync(t.Context()))
	g := gate.New(ledger, db, gate.NewPackageIndex(""), nil, func(approvals.ID) string { return "" })
	t.Cleanup(g.Close)
	return New(Config{
		Settings: Settings{Name: "default", Credentials: credentials},
		Gate:     g, Ledger: ledger, Users: noUsers{}, Stopping: t.Context(), OnError: func(*http.Request, int, error) {},
	})
}

type noUsers struct{}

func (noUsers) Export(context.Context, string, io.Writer, string, approvals.Publishers) error {
	return nil
}

func (noUsers) Erase(context.Context, string, string, approvals.Publishers) (int64, error) {
	return 0, nil
}

// ask sends a request with headers, each "Name: value".
func ask(c *Console, method, target string, headers ...string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(method, target, strings.NewReader("{}")), httptest.NewRecorder()
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Add(name, value)
	}
	c.ServeHTTP(w, r)
	return w
}

func bearer(token string) string { return "Authorization: Bearer " + token }

func pathFor(route Route, id string) string {
	return strings.NewReplacer("{id}", id, "{name}", "acme", "{hash}", strings.Repeat("0", 64)).Replace(route.Path)
}

func TestEachRouteAdmitsItsRolesAndNobodyElse(t *testing.T) {
	c := newConsole(t)
	for _, route := range Routes() {
		path := pathFor(route, "acme.notes")
		for _, stranger := range []string{"Accept: */*", bearer("unknown"), bearer("")} {
			if got := ask(c, route.Method, path, stranger).Code; got != http.StatusUnauthorized {
				t.Errorf("%s %s with %s: got %d, want 401", route.Method, path, stranger, got)
			}
		}
		for _, role := range everyone {
			got := ask(c, route.Method, path, bearer(string(role))).Code
			if got == http.StatusUnauthorized || got >= 500 || (got == http.StatusForbidden) == slices.Contains(route.Roles, role) {
				t.Errorf("%s %s by %s: got %d, and its roles are %v", route.Method, path, role, got, route.Roles)
			}
		}
	}
}

func TestALimitedKeyReachesOnlyItsPublishersWidgets(t *testing.T) {
	c := newConsole(t)
	for _, route := range Routes() {
		if !strings.Contains(route.Path, "{id}") || !slices.Contains(route.Roles, APIKey) {
			continue
		}
		own := ask(c, route.Method, pathFor(route, "acme.notes"), bearer("acme")).Code
		other := ask(c, route.Method, pathFor(route, "globex.notes"), bearer("acme")).Code
		if own == http.StatusForbidden || other != http.StatusForbidden {
			t.Errorf("%s %s: got %d for its own and %d for another's", route.Method, route.Path, own, other)
		}
	}
}

func TestASessionWorksOnlyOnItsHostUntilItsApproverSignsOut(t *testing.T) {
	c := newConsole(t)
	const session = "http://console.test/api/session"
	issued, err := http.ParseSetCookie(ask(c, http.MethodPost, session, bearer("approver")).Header().Get("Set-Cookie"))
	must(t, err)
	cookie := "Cookie: " + issued.Name + "=" + issued.Value
	for _, step := range []struct {
		what, method, target string
		headers              []string
		want                 int
	}{
		{"its own page", http.MethodGet, session, []string{cookie}, http.StatusOK},
		{"another host", http.MethodGet, "http://other.test/api/session", []string{cookie}, http.StatusUnauthorized},
		{"a later expiry", http.MethodGet, session, []string{strings.Replace(cookie, "=", "=9", 1)}, http.StatusUnauthorized},
		{"a sibling's page", http.MethodGet, session, []string{cookie, "Sec-Fetch-Site: same-site"}, http.StatusForbidden},
		{"another origin", http.MethodDelete, session, []string{cookie, "Origin: http://other.test"}, http.StatusForbidden},
		{"renewing itself", http.MethodPost, session, []string{cookie}, http.StatusUnauthorized},
		{"signing out", http.MethodDelete, session, []string{cookie}, http.StatusOK},
		{"afterwards", http.MethodGet, session, []string{cookie}, http.StatusUnauthorized},
	} {
		if got := ask(c, step.method, step.target, step.headers...); got.Code != step.want {
			t.Errorf("%s: got %d %s, want %d", step.what, got.Code, got.Body, step.want)
		}
	}
}

func TestAFailureKeepsItsCauseFromTheCaller(t *testing.T) {
	cause := errors.New("db.internal refused the password")
	for err, want := range map[error]int{
		cause: http.StatusInternalServerError,
		fmt.Errorf("%w: %w", approvals.ErrStorage, cause): http.StatusServiceUnavailable,
	} {
		if status, message := explain(err); status != want || strings.Contains(message, "db.internal") {
			t.Errorf("%v: got %d %q, want %d and no cause", err, status, message, want)
		}
	}
}

func TestSettingsWithOtherRightsOrAnotherCatalogDiffer(t *testing.T) {
	key := func(role Role, publishers ...string) Settings {
		return Settings{Credentials: admit(t, Credentials{}, role, "ci", publishers...)}
	}
	withCatalog := func(url string) Settings {
		client, err := catalog.NewClient(url, []string{"r5O/BEEwzQLhXiCS11Dd4Z4RXhlVhySVBk81mZEqI3k="})
		must(t, err)
		return Settings{Catalog: client}
	}
	limited := key(APIKey, "acme", "globex")
	for name, c := range map[string]struct {
		a, b Settings
		want bool
	}{
		"the same, written otherwise": {limited, key(APIKey, "Globex", "acme", "acme"), true},
		"fewer publishers":            {limited, key(APIKey, "acme"), false},
		"no limit":                    {limited, key(APIKey), false},
		"another role":                {key(APIKey), key(HostKey), false},
		"the same catalog":            {withCatalog("https://a.test/i.json"), withCatalog("https://a.test/i.json"), true},
		"another catalog":             {withCatalog("https://a.test/i.json"), withCatalog("https://b.test/i.json"), false},
		"no catalog":                  {withCatalog("https://a.test/i.json"), Settings{}, false},
	} {
		if got := c.a.Equal(c.b); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
