package console

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/caddywidgets/caddy-widgets/internal/sso"
)

// The page signs in through these routes, which are no part of the API and need no credential.
//
// The provider sends the browser back to the page itself, which posts what it was given. So every
// cookie can be SameSite=Strict, the server redirects nobody, and any node can finish what another began.
var signInRoutes = map[string]endpoint{
	"GET /sign-in":         (*Console).showSignInMethods,
	"POST /sign-in/token":  (*Console).signInWithToken,
	"POST /sign-in/begin":  (*Console).beginSingleSignOn,
	"POST /sign-in/finish": (*Console).finishSingleSignOn,
}

const (
	attemptLifetime = 10 * time.Minute
	attemptPurpose  = "console-sign-in-v1"
	maxPageBytes    = 1 << 10
	maxSignInBytes  = 16 << 10 // some providers' codes are several KB
)

// signInRequest has the fields of every step.
type signInRequest struct {
	Token string `json:"token"`

	Page     string `json:"page"`
	AskAgain bool   `json:"ask_again"`

	State string `json:"state"`
	Code  string `json:"code"`
	Error string `json:"error"`
}

func readSignIn(call *call) (request signInRequest, _ error) {
	if crossOrigin.Check(call.Request) != nil {
		return request, errCrossOrigin
	}
	if json.NewDecoder(http.MaxBytesReader(call.w, call.Body, maxSignInBytes)).Decode(&request) != nil {
		return request, failure(http.StatusBadRequest, "a sign-in is JSON of at most %d KiB; use the console's page", maxSignInBytes>>10)
	}
	return request, nil
}

func (c *Console) showSignInMethods(*call) (any, error) {
	return map[string]bool{"single_sign_on": c.SSO != nil}, nil
}

// signInWithToken takes the token from the body. A basic_auth in front needs the
// Authorization header for itself, and Caddy's access log would keep any other.
func (c *Console) signInWithToken(call *call) (any, error) {
	request, err := readSignIn(call)
	if err != nil {
		return nil, err
	}
	if call.Holder, err = c.holderOf(call, request.Token); err != nil {
		return nil, err
	}
	if err := call.checkRole([]Role{Approver}); err != nil {
		return nil, err
	}
	return c.signIn(call)
}

func (c *Console) readSingleSignOn(call *call) (signInRequest, error) {
	request, err := readSignIn(call)
	if err == nil && c.SSO == nil {
		err = failure(http.StatusNotFound, "this console has no single sign-on; sign in with a token")
	}
	return request, err
}

// attemptCookie is named for its attempt, so that each tab can have one.
func (c *Console) attemptCookie(call *call, state string) *http.Cookie {
	cookie := c.cookie(call.Request)
	cookie.Name += "." + state
	return cookie
}

func (c *Console) beginSingleSignOn(call *call) (any, error) {
	request, err := c.readSingleSignOn(call)
	if err != nil {
		return nil, err
	}
	// Only the page knows its scheme and path behind a proxy. The provider holds it to what is registered.
	page, err := url.Parse(request.Page)
	if err != nil || len(request.Page) > maxPageBytes || !strings.EqualFold(page.Host, call.Host) ||
		page.Scheme != "https" && page.Scheme != "http" || strings.ContainsAny(request.Page, `?#\`) || page.User != nil {
		return nil, failure(http.StatusBadRequest, "the page is not on %.200q; if a proxy is in front of the console, have it pass on the Host header", call.Host)
	}
	snapshot, err := c.Ledger.Snapshot()
	if err != nil {
		return nil, err
	}
	attempt, address, err := c.SSO.Begin(call.Context(), request.Page, request.AskAgain)
	if err != nil {
		return nil, providerFailure(err)
	}
	setCookie(call, c.attemptCookie(call, attempt.State), attempt, attemptLifetime, signer(snapshot, call, attemptPurpose))
	return map[string]string{"address": address}, nil
}

func (c *Console) finishSingleSignOn(call *call) (any, error) {
	request, err := c.readSingleSignOn(call)
	if err != nil {
		return nil, err
	}
	snapshot, err := c.Ledger.Snapshot()
	if err != nil {
		return nil, err
	}
	var attempt sso.Attempt
	cookie := c.attemptCookie(call, request.State)
	sent, err := call.Cookie(cookie.Name)
	if err != nil || !readCookie(sent, &attempt, signer(snapshot, call, attemptPurpose)) || attempt.State != request.State {
		return nil, failure(http.StatusForbidden, "this sign-in was not begun in this browser in the last %.0f minutes; sign in again", attemptLifetime.Minutes())
	}
	cookie.MaxAge = -1
	http.SetCookie(call.w, cookie)
	if request.Error != "" {
		return nil, failure(http.StatusForbidden, "the provider did not sign you in (%s); try again, or ask the server's operator", sso.ErrorCode(request.Error))
	}
	person, err := c.SSO.Finish(call.Context(), attempt, request.Code)
	if err != nil {
		return nil, providerFailure(err)
	}
	call.Holder = holderFor(person)
	return c.signIn(call)
}

func providerFailure(err error) error {
	if refusal, ok := errors.AsType[sso.Refusal](err); ok {
		return failure(http.StatusForbidden, "%s", refusal)
	}
	return fmt.Errorf("%w: %w", failure(http.StatusBadGateway, "the sign-in provider cannot be used, and the server's log says why; try again later, or sign in with a token"), err)
}
