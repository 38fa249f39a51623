package console

import (
	"encoding/json"
	"net/http"

	"github.com/caddywidgets/caddy-widgets/internal/gate"
)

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
