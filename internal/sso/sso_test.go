package sso

import (
	"context"
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

const clientSecret = "the-client-secret"

// newProvider returns a provider whose discovery document has these fields changed, and whose token endpoint is token.
func newProvider(t *testing.T, changed map[string]string, token http.Handler) *Provider {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/token" {
			token.ServeHTTP(w, r)
			return
		}
		issuer := "http://" + r.Host
		document := map[string]string{"issuer": issuer, "authorization_endpoint": issuer + "/auth", "token_endpoint": issuer + "/token"}
		maps.Copy(document, changed)
		_ = json.NewEncoder(w).Encode(document) // the client would notice
	}))
	t.Cleanup(server.Close)
	provider, err := New(Settings{Issuer: server.URL, ClientID: "console", ClientSecret: clientSecret})
	if err != nil {
		t.Fatal(err)
	}
	return provider
}

// secretCatcher returns a server, and whether the secret has reached it.
func secretCatcher(t *testing.T) (*httptest.Server, *atomic.Bool) {
	t.Helper()
	caught := new(atomic.Bool)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password == clientSecret || r.PostFormValue("client_secret") == clientSecret {
			caught.Store(true)
		}
		w.WriteHeader(http.StatusUnauthorized)
	}))
	t.Cleanup(server.Close)
	return server, caught
}

func TestTheClientSecretFollowsNoRedirect(t *testing.T) {
	for _, isGuarded := range []bool{false, true} {
		other, caught := secretCatcher(t)
		provider := newProvider(t, nil, http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
		if !isGuarded {
			provider.client.CheckRedirect = nil
		}
		if _, err := provider.Finish(t.Context(), Attempt{}, "code"); err == nil || caught.Load() == isGuarded {
			t.Errorf("guarded: %t, caught: %t, %v", isGuarded, caught.Load(), err)
		}
	}
}

func TestAProviderCannotNameAnUnencryptedOrScriptAddress(t *testing.T) {
	// Every connection leads to this test's servers, so the name is never looked up.
	other, caught := secretCatcher(t)
	usual := http.DefaultTransport
	t.Cleanup(func() { http.DefaultTransport = usual })
	http.DefaultTransport = &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, strings.Replace(address, "elsewhere.test:80", other.Listener.Addr().String(), 1))
	}}
	for _, isGuarded := range []bool{false, true} {
		provider := newProvider(t, map[string]string{"token_endpoint": "http://elsewhere.test/token"}, nil)
		if !isGuarded {
			provider.client.Transport = nil
		}
		if _, err := provider.Finish(t.Context(), Attempt{}, "code"); err == nil || caught.Swap(false) == isGuarded {
			t.Errorf("guarded: %t, %v", isGuarded, err)
		}
	}

	for address, isRefused := range map[string]bool{"https://login.test/auth": false, "http://login.test/auth": true, "javascript:alert(1)": true} {
		provider := newProvider(t, map[string]string{"authorization_endpoint": address}, nil)
		if _, _, err := provider.Begin(t.Context(), "https://console.test/", false); (err != nil) != isRefused {
			t.Errorf("%s: %v", address, err)
		}
	}
}
