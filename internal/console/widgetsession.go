package console

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/caddywidgets/caddy-widgets/internal/gate"
)

func (c *Console) openSession(call *call) (any, error) {
	var body struct {
		User string `json:"user"`
	}
	err := json.NewDecoder(http.MaxBytesReader(call.w, call.Body, maxBodyBytes)).Decode(&body)
	// Text that is not UTF-8 decodes to U+FFFD, and two users would share their data.
	if err != nil || body.User == "" || strings.Contains(body.User, "\ufffd") || len(body.User) > gate.MaxUserBytes {
		return nil, failure(http.StatusBadRequest, `a session is for one user; send {"user": "<your id for them>"}, with an id of at most %d bytes of UTF-8`, gate.MaxUserBytes)
	}
	call.status = http.StatusCreated
	return c.Gate.OpenSession(call.Context(), call.id(), body.User)
}
