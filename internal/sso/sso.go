// Package sso signs people in with an OpenID Connect provider, by the code flow with PKCE.
//
// The provider is trusted for a person's verified address and groups. A person
// chooses their own name, so it never stands without the address.
package sso

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/caddywidgets/caddy-widgets/policy"
)

const (
	// stepTimeout is for all that one step of a sign-in asks of the provider.
	stepTimeout    = 15 * time.Second
	maxAnswerBytes = 1 << 20
)

// Settings say which provider signs people in, and who of them may approve.
type Settings struct {
	// The provider's issuer URL, exactly as its discovery document has it.
	Issuer string `json:"issuer"`

	// The id of the client that is registered with the provider for the console.
	ClientID string `json:"client_id"`

	// The client's secret. Write a placeholder such as `{env.OIDC_SECRET}`,
	// since the admin API shows the config.
	ClientSecret string `json:"client_secret"`

	// The verified e-mail addresses that may approve, in any letter case. Default: none.
	Emails []string `json:"emails,omitempty"`

	// The groups whose members may approve, spelled as the provider does. Default: none.
	Groups []string `json:"groups,omitempty"`

	// The claim that lists a person's groups. Default: `groups`.
	GroupsClaim string `json:"groups_claim,omitempty"`
}

// CheckIssuer refuses a URL that no provider can have, or that would carry the secret unencrypted.
func CheckIssuer(issuer string) error {
	u, err := parseSecureURL(issuer)
	if err != nil {
		return fmt.Errorf("issuer: %w", err)
	}
	if u.RawQuery != "" || u.Fragment != "" || strings.Contains(u.Path, "/.well-known/") {
		return errors.New("issuer is more than the provider's URL; leave out /.well-known/openid-configuration, and any query")
	}
	return nil
}

func parseSecureURL(text string) (*url.URL, error) {
	_, u, err := policy.ParseURL(text)
	if err == nil && u.Scheme != "https" && u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback() {
		err = fmt.Errorf("%s would be reached unencrypted; write https://, or use http:// with localhost only", u.Host)
	}
	return u, err
}

// Provider is one provider. It is first asked when someone signs in, so that Caddy starts while it is down.
type Provider struct {
	settings   Settings
	client     *http.Client
	discovered atomic.Pointer[oidc.Provider]
}

// New checks settings whose placeholders have been replaced. With no
// address and no group they are valid, so that the last person can be removed.
func New(settings Settings) (*Provider, error) {
	if settings.Issuer == "" || settings.ClientID == "" || settings.ClientSecret == "" {
		return nil, errors.New("oidc needs issuer, client_id and client_secret; register the console with the provider, and copy them from there")
	}
	emails, err := ParseEmails(settings.Emails)
	if err = cmp.Or(err, CheckIssuer(settings.Issuer)); err != nil {
		return nil, fmt.Errorf("oidc: %w", err)
	}
	settings.Emails, settings.GroupsClaim = emails, cmp.Or(settings.GroupsClaim, "groups")
	return &Provider{settings: settings, client: &http.Client{
		Transport:     boundedTransport{},
		Timeout:       stepTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }, // the secret would follow
	}}, nil
}

// boundedTransport holds the addresses that a provider names to the issuer's rules, and limits their answers.
type boundedTransport struct{}

func (boundedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if _, err := parseSecureURL(r.URL.String()); err != nil {
		return nil, err
	}
	response, err := http.DefaultTransport.RoundTrip(r)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswerBytes)
	}
	return response, err
}

// Equal reports whether two providers, which may be nil, have the same settings.
func (p *Provider) Equal(other *Provider) bool {
	return p == other || p != nil && other != nil && reflect.DeepEqual(p.settings, other.settings)
}

// Refusal is why a person is not signed in, in words for that person. Any other error is the provider's failure.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Attempt is one sign-in. The browser that began it keeps it, and shows it to nobody but the console.
type Attempt struct {
	Page     string `json:"page"` // the redirect URI
	State    string `json:"state"`
	Nonce    string `json:"nonce"`
	Verifier string `json:"verifier"`
}

// Begin returns an attempt, and the provider's page for it. With askAgain,
// the provider asks who is there even if it knows.
func (p *Provider) Begin(ctx context.Context, page string, askAgain bool) (_ Attempt, address string, _ error) {
	_, config, err := p.discover(ctx, page)
	if err != nil {
		return Attempt{}, "", err
	}
	attempt := Attempt{page, rand.Text(), rand.Text(), oauth2.GenerateVerifier()}
	options := []oauth2.AuthCodeOption{oidc.Nonce(attempt.Nonce), oauth2.S256ChallengeOption(attempt.Verifier)}
	if askAgain {
		options = append(options, oauth2.SetAuthURLParam("prompt", "login"))
	}
	return attempt, config.AuthCodeURL(attempt.State, options...), nil
}

func (p *Provider) discover(ctx context.Context, page string) (_ *oidc.Provider, _ *oauth2.Config, err error) {
	provider := p.discovered.Load()
	if provider == nil {
		if provider, err = oidc.NewProvider(oidc.ClientContext(ctx, p.client), p.settings.Issuer); err != nil {
			return nil, nil, fmt.Errorf("discovery: %.500w", err)
		}
		// The page will go there, so it must be no javascript: URL.
		if _, err := parseSecureURL(provider.Endpoint().AuthURL); err != nil {
			return nil, nil, fmt.Errorf("authorization_endpoint: %w", err)
		}
		p.discovered.Store(provider)
	}
	scopes := []string{oidc.ScopeOpenID, oidc.ScopeEmail, oidc.ScopeProfile}
	// Some providers name groups only under this scope, and others refuse a scope that they do not list.
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	if provider.Claims(&offered) == nil && slices.Contains(offered.Scopes, "groups") && len(p.settings.Groups) > 0 {
		scopes = append(scopes, "groups")
	}
	return provider, &oauth2.Config{
		ClientID: p.settings.ClientID, ClientSecret: p.settings.ClientSecret,
		Endpoint: provider.Endpoint(), RedirectURL: page, Scopes: scopes,
	}, nil
}

// Finish trades the code that the provider gave for this attempt, and returns the person if they may approve.
func (p *Provider) Finish(ctx context.Context, attempt Attempt, code string) (Person, error) {
	ctx, cancel := context.WithTimeout(oidc.ClientContext(ctx, p.client), stepTimeout)
	defer cancel()
	provider, config, err := p.discover(ctx, attempt.Page)
	if err != nil {
		return Person{}, err
	}
	token, err := config.Exchange(ctx, code, oauth2.VerifierOption(attempt.Verifier))
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		if refused.ErrorCode == "invalid_grant" {
			return Person{}, Refusal("the provider's code has expired or has been used; sign in again")
		}
		// The rest of the answer may repeat the request, which has the secret.
		return Person{}, fmt.Errorf("the token endpoint answered %d, %s; check client_id and client_secret", refused.Response.StatusCode, ErrorCode(refused.ErrorCode))
	} else if err != nil {
		return Person{}, err
	}
	signed, _ := token.Extra("id_token").(string)
	idToken, err := provider.Verifier(&oidc.Config{ClientID: p.settings.ClientID}).Verify(ctx, signed)
	if err != nil {
		return Person{}, fmt.Errorf("the ID token: %.500w", err)
	}
	if idToken.Nonce != attempt.Nonce {
		return Person{}, Refusal("the provider's answer belongs to another sign-in; sign in again")
	}
	var fromToken, fromUserInfo claims
	if err := idToken.Claims(&fromToken); err != nil {
		return Person{}, err
	}
	person, notAdmitted := p.admit(fromToken)
	if notAdmitted == nil && person.Name != "" || provider.UserInfoEndpoint() == "" {
		return person, notAdmitted
	}

	// Many providers keep the ID token small, and say the rest only here.
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err == nil && info.Subject != idToken.Subject {
		err = errors.New("it is about another person than the ID token")
	}
	if err == nil {
		err = info.Claims(&fromUserInfo)
	}
	switch {
	case err == nil:
		return p.admit(fromToken, fromUserInfo)
	case notAdmitted == nil:
		return person, nil // only the name is lacking
	default:
		return Person{}, fmt.Errorf("userinfo: %.500w", err)
	}
}

var errorCodeForm = regexp.MustCompile(`^[a-z]+(_[a-z]+){1,4}$`)

// ErrorCode returns an OAuth error code, such as access_denied, if it is one.
func ErrorCode(code string) string {
	if len(code) > 40 || !errorCodeForm.MatchString(code) {
		return "no known error code"
	}
	return code
}
