package undocumented

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	_ "github.com/caddyserver/caddy/v2/modules/filestorage"
)

// testHandler wraps its server, and then undoes a part of that, as another Caddy might.
type testHandler struct {
	Undo string `json:"undo"`
}

var lastServers *Servers

func init() {
	caddy.RegisterModule(Hook{})
	caddy.RegisterModule(testHandler{})
}

func (testHandler) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "http.handlers.test", New: func() caddy.Module { return new(testHandler) }}
}

func (h testHandler) Provision(ctx caddy.Context) error {
	server := ServerOf(ctx)
	routes := server.Routes
	lastServers = NewServers(func(caddy.Context) error { return nil })
	err := lastServers.Wrap(ctx, h, h)
	switch h.Undo {
	case "routes":
		server.Routes = routes
	case "errors":
		server.Errors.Routes = server.Errors.Routes[1:]
	case "hook":
		clear(server.NamedRoutes)
	}
	return err
}

func (testHandler) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	return next.ServeHTTP(w, r)
}

func TestAConfigIsRefusedIfCaddyWorksDifferently(t *testing.T) {
	for undo, want := range map[string]string{
		"":       "",
		"routes": "its routes cannot be wrapped",
		"errors": "its error routes cannot be wrapped",
		"hook":   "does not provision a server's named routes",
	} {
		var config caddy.Config
		err := json.Unmarshal([]byte(`{"logging": {"logs": {"default": {"level": "ERROR"}}}, "apps": {"http": {"servers": {"s": {
			"routes": [{"handle": [{"handler": "test", "undo": "`+undo+`"}]}],
			"errors": {"routes": [{"handle": [{"handler": "static_response"}]}]}
		}}}}}`), &config)
		if err != nil {
			t.Fatal(err)
		}
		config.StorageRaw, _ = json.Marshal(map[string]string{"module": "file_system", "root": t.TempDir()})
		if err = caddy.Validate(&config); err == nil {
			err = lastServers.CheckFinished()
		}
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("with %q undone: got %v, want %q", undo, err, want)
		}
	}
}
