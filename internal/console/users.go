package console

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
)

// Users is what widgets store for each user. Both methods note the act, and who did it, in the audit trail.
type Users interface {
	Export(ctx context.Context, who string, to io.Writer, user string, publishers approvals.Publishers) error
	Erase(ctx context.Context, who, user string, publishers approvals.Publishers) (keys int64, err error)
}

// isUser refuses U+FFFD too. Text that is not UTF-8 decodes to it, and two users would share their data.
func isUser(user string) bool {
	return user != "" && len(user) <= gate.MaxUserBytes && !strings.ContainsRune(user, '\ufffd')
}

// user returns the one that the path names.
func (call *call) user() (string, error) {
	user := call.PathValue("user")
	if !isUser(user) {
		return "", failure(http.StatusBadRequest, "the path names no user; give the id of their sessions, of at most %d bytes of UTF-8, percent-encoded", gate.MaxUserBytes)
	}
	return user, nil
}

// routeSlashUser serves the user whose id is one slash, which ServeMux takes for the end of a path and matches to no wildcard.
func routeSlashUser(mux *http.ServeMux, route Route, handler http.Handler) {
	if path := strings.Replace(route.Path, "{user}", "%2F", 1); path != route.Path {
		mux.HandleFunc(route.Method+" "+path, func(w http.ResponseWriter, r *http.Request) {
			r.SetPathValue("user", "/")
			handler.ServeHTTP(w, r)
		})
	}
}

func (c *Console) exportUserData(call *call) (any, error) {
	user, err := call.user()
	return download{"application/json", "user-data.json", func(w io.Writer) error {
		return c.Users.Export(call.Context(), call.Who, w, user, call.Publishers)
	}}, err
}

func (c *Console) eraseUserData(call *call) (any, error) {
	user, err := call.user()
	if err != nil {
		return nil, err
	}
	// A caller that leaves must not stop it halfway.
	keys, err := c.Users.Erase(context.WithoutCancel(call.Context()), call.Who, user, call.Publishers)
	return map[string]int64{"erased_keys": keys}, err
}

func (c *Console) openSession(call *call) (any, error) {
	var body struct {
		User string `json:"user"`
	}
	err := json.NewDecoder(http.MaxBytesReader(call.w, call.Body, maxBodyBytes)).Decode(&body)
	if err != nil || !isUser(body.User) {
		return nil, failure(http.StatusBadRequest, `a session is for one user; send {"user": "<your id for them>"}, with an id of at most %d bytes of UTF-8`, gate.MaxUserBytes)
	}
	call.status = http.StatusCreated
	return c.Gate.OpenSession(call.Context(), call.id(), body.User)
}
