package widgetserver

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/identity"
	"github.com/caddywidgets/caddy-widgets/internal/respond"
)

// serveKeys sends the keys that verify an identity, which anyone may have.
func serveKeys(w http.ResponseWriter, r *http.Request, issuer *identity.Issuer) error {
	if !respond.IsRead(r) {
		return respond.MethodNotAllowed(w)
	}
	keys, err := issuer.Keys()
	if errors.Is(err, approvals.ErrStale) {
		return gate.ErrStale
	} else if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(keys) // a client that has left is no error of ours
	return nil
}
