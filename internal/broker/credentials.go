package broker

import (
	"slices"
	"strings"

	"github.com/caddywidgets/caddy-widgets/internal/safefetch"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

var errKeyChanged = &rpcError{Code: codeUnavailable, Message: "this version is not signed by the key that is remembered for its publisher, so it gets no secret and no identity; " +
	"sign it with that key, or have an approver replace the remembered one"}

// addCredentials gives a request the widget's secrets and, if it asks, its user's identity.
func (b *Broker) addCredentials(c *call, request *safefetch.Request, identify bool) error {
	request.Secrets = b.Gate.Secrets[c.ID]
	if !identify && len(request.Secrets) == 0 {
		return nil
	}
	origin := safefetch.OriginOf(request.URL)
	secrets := safefetch.SecretsFor(request.Secrets, origin)
	if c.KeyChanged && (identify || len(secrets) > 0) {
		return errKeyChanged
	}
	if !identify {
		return nil
	}

	if err := c.require(widget.Identity); err != nil {
		return err
	}
	if slices.ContainsFunc(secrets, func(s safefetch.Secret) bool { return s.Sets("Authorization") }) {
		return invalidParams("identify needs the Authorization header, which a secret for this origin has; leave identify out, or have the operator give the secret another header")
	}
	for name := range request.Headers {
		if strings.EqualFold(name, "Authorization") {
			return invalidParams("identify sets the Authorization header; leave one of them out")
		}
	}
	token, err := b.Identity.Token(c.ID, c.User, origin)
	request.Bearer = token
	return err
}
