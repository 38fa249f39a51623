package widgets

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/internal/broker"
	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/userdata"
)

const frameScriptPath = "/_widgets/host.js"

// widgetAssets are the built-in files of widget_approval, by path. Widgets
// written for AgentMux look for the SDK under its name.
var widgetAssets = map[string]*filecache.Body{
	frameScriptPath:                      builtIn("widget-frame.js"),
	"/_widgets/sdk.js":                   builtIn("sdk.js"),
	"/_widgets/sdk.css":                  builtIn("am-widget.css"),
	"/agentmux/widget-sdk/v1.js":         builtIn("sdk.js"),
	"/agentmux/widget-sdk/am-widget.css": builtIn("am-widget.css"),
}

// isWidgetAPI reports a path that widget_approval answers whatever widgets it has.
func isWidgetAPI(path string) bool {
	return path == gate.CallPath || widgetAssets[path] != nil
}

// endsInWidgetAPI is isWidgetAPI under any prefix.
func endsInWidgetAPI(path string) bool {
	start := max(strings.LastIndex(path, "/_widgets/"), strings.LastIndex(path, "/agentmux/"))
	return start >= 0 && isWidgetAPI(path[start:])
}

// serveAPI answers a path for which isWidgetAPI holds.
func (wa *WidgetApproval) serveAPI(x *exchange, w http.ResponseWriter, r *http.Request, in *installation) error {
	if err := wa.policies.enforce(x, r, nil); err != nil {
		return err
	}
	if asset := widgetAssets[r.URL.Path]; asset != nil {
		if !isRead(r) {
			return methodNotAllowed(w)
		}
		w.Header().Set("Content-Type", asset.ContentType)
		return wa.app.send(w, r, asset, x.policies[0].Fingerprint())
	}

	var publisher string
	if x.publisher != nil {
		publisher = x.publisher.id
	}
	// What a widget has stored or fetched is as untrusted as the widget.
	return sendUntrusted(w, func(w http.ResponseWriter) error {
		if status := in.broker.Serve(w, r, publisher); status >= http.StatusBadRequest {
			wa.app.observer.refused(approvalHandler, status)
		}
		return nil
	})
}

// callLimits are the whole process's, since its memory is.
var callLimits = new(broker.Limits)

func (a *App) newBroker(in *installation) (*broker.Broker, error) {
	b := &broker.Broker{
		Gate:    in.gate,
		Data:    userdata.Data{Store: in.owner.Store, Quota: in.StorageQuota},
		Fetcher: a.fetcher,
		Limits:  callLimits,
		OnError: func(err error) { in.logger.Error("a widget's call failed", zap.Error(err)) },
	}
	if in.Agents == nil {
		return b, nil
	}
	repl := caddy.NewReplacer()
	token, err := repl.ReplaceOrErr(in.Agents.Token, true, false)
	if err != nil {
		return nil, fmt.Errorf("agents: token: %w; set it, or leave the token out", err)
	}
	b.Agents, err = broker.NewAgents(repl.ReplaceKnown(in.Agents.URL, ""), token)
	return b, err
}
