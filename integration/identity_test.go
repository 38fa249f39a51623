package integration_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/caddywidgets/caddy-widgets/internal/storetest"
)

const identify = `"identify": true`

type identityClaims struct {
	jwt.Claims
	Widget string `json:"widget"`
}

// verifyIdentity checks an Authorization header against the keys that a server publishes.
func (s *server) verifyIdentity(header string) (claims identityClaims, err error) {
	var keys jose.JSONWebKeySet
	s.get("/_widgets/jwks.json").wantStatus(http.StatusOK).wantNotInBody(`"d"`).decode(&keys)
	token, err := jwt.ParseSigned(strings.TrimPrefix(header, "Bearer "), []jose.SignatureAlgorithm{jose.ES256})
	if err != nil {
		s.t.Fatalf("%q: %v", header, err)
	}
	err = token.Claims(keys, &claims)
	return claims, err
}

func TestIdentityNamesTheWidgetAndAUserOfItsPublisherToOneOrigin(t *testing.T) {
	t.Parallel()
	api := newRecordingAPI(t)
	gate := gateOn(storetest.Postgres(t), "origin https://widgets.test")
	s, second := serveConsole(t, gate), serve(t, gate)
	for _, id := range []string{"acme.notes", "acme.other", "globex.notes"} {
		s.install(granted(id, "identity", "net:"+api.origin))
	}
	identityOf := func(id, user string, node *server) identityClaims {
		s.openSession(id, user).on(node).fetch(fetchOf(api.origin+"/a?b", identify))
		claims, err := second.verifyIdentity(api.take("Authorization"))
		must(t, err)
		return claims
	}

	const user = "user@host.test"
	got := identityOf("acme.notes", user, s)
	must(t, got.ValidateWithLeeway(jwt.Expected{Issuer: "https://widgets.test", AnyAudience: []string{api.origin}}, 0))
	if got.Widget != "acme.notes" || len(got.Audience) != 1 || got.Subject == "" || strings.Contains(got.Subject, "user") || got.Expiry.Time().Sub(got.IssuedAt.Time()) > 5*time.Minute {
		t.Errorf("got %+v", got)
	}
	if identityOf("acme.other", user, second).Subject != got.Subject {
		t.Error("one publisher's widgets, or two nodes, know the user by different ids")
	}
	if identityOf("globex.notes", user, s).Subject == got.Subject || identityOf("acme.notes", "another", s).Subject == got.Subject {
		t.Error("two publishers, or two users, share an id")
	}

	s.openSession("acme.notes", user).fetch(fetchOf(api.origin, identify))
	if _, err := serve(t, "widget_approval").verifyIdentity(api.take("Authorization")); err == nil {
		t.Error("another installation's key verifies the token")
	}
}

func TestIdentityIsSentOnlyWhenGrantedAndAskedForAndFollowsNoRedirectElsewhere(t *testing.T) {
	t.Parallel()
	api, other := newRecordingAPI(t), newRecordingAPI(t)
	s, opened := serveSession(t, "widget_approval {\nsecret acme.keyed "+api.origin+" authorization "+apiSecret+"\n}", "identity", "net:"+api.origin, "net:"+other.origin)
	opened.fetch(fetchOf(api.origin))
	api.wantSeen(t, "Authorization", "-")
	opened.fetch(fetchOf(api.origin+"/?to=/?to="+other.origin+"/?to="+api.origin, identify))
	if got := strings.Split(api.take("Authorization"), ", "); len(got) != 3 || !strings.HasPrefix(got[0], "Bearer ey") || got[1] != got[0] || got[2] != "-" {
		t.Errorf("the origin saw %q", got)
	}
	other.wantSeen(t, "Authorization", "-")

	s.install(granted("acme.bare", "net:"+api.origin))
	s.install(granted("acme.keyed", "identity", "net:"+api.origin))
	if a := s.openSession("acme.bare", "u1").wantError("net.fetch", fetchOf(api.origin, identify), 1001); a.Error.Data.Permission != "identity" {
		t.Errorf("got %+v", a.Error)
	}
	keyed := s.openSession("acme.keyed", "u1")
	keyed.wantError("net.fetch", fetchOf(other.origin, identify), 1001)
	keyed.wantError("net.fetch", fetchOf(api.origin, identify), -32602)
	opened.wantError("net.fetch", fetchOf(api.origin, identify, `"headers": {"AUTHORIZATION": "own"}`), -32602)
	api.wantSeen(t, "Authorization", "")
	other.wantSeen(t, "Authorization", "")
}
