package widgets

import (
	"fmt"
	"net/http"
	"strconv"

	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/sandbox"
	"github.com/caddywidgets/caddy-widgets/policy"
	"github.com/caddywidgets/caddy-widgets/scfhash"
)

// Shim is the settings of the Safe Content Frame shim.
type Shim struct {
	// The policy that every document inherits. `frame_ancestors` is required.
	// Nothing comes from the handler's own policy, which is for publishers.
	policy.Settings
}

// MCPApps is the settings of the MCP Apps sandbox proxy.
type MCPApps struct {
	policy.AppSettings
}

// sandboxes serves the origins on which a host shows documents of its own choice.
type sandboxes struct {
	app     *App
	domain  string
	shim    *sandbox.Shim  // or nil
	proxy   *sandbox.Proxy // or nil
	runtime pageRuntime
	log     *throttledLog
}

func (s *SCFOrigin) provisionSandboxes(app *App) (sb *sandboxes, err error) {
	if s.Shim == nil && s.MCPApps == nil {
		return nil, nil
	}
	sb = &sandboxes{app: app, domain: s.domain, log: newThrottledLog(s.logger)}
	if s.Shim != nil {
		if sb.shim, err = sandbox.NewShim(s.domain, s.Shim.Settings); err == nil {
			err = s.checkEmbedders(s.Shim.Settings)
		}
		if err != nil {
			return nil, fmt.Errorf("shim: %w", err)
		}
	}
	if s.MCPApps != nil {
		if sb.proxy, err = sandbox.NewProxy(s.domain, s.MCPApps.AppSettings); err == nil {
			err = s.checkEmbedders(policy.Settings{FrameAncestors: s.MCPApps.FrameAncestors})
		}
		if err != nil {
			return nil, fmt.Errorf("mcp_apps: %w", err)
		}
	}
	sb.runtime, err = newPageRuntime("", "")
	return sb, err
}

// serve answers a request that is for a sandbox origin, or for the page of one.
func (sb *sandboxes) serve(x *exchange, w http.ResponseWriter, r *http.Request) (served bool, err error) {
	if sb == nil {
		return false, nil
	}
	// The pages go by the address that the browser has, whatever a rewrite made of it.
	path := x.asked.escapedPath()
	label, _ := scfhash.Label(r.Host, sb.domain)
	onShim, forShim := sb.shim != nil && scfhash.IsShim(label), sb.shim != nil && sandbox.IsShimPath(path)
	onProxy, forProxy := sb.proxy != nil && scfhash.IsMCP(label), sb.proxy != nil && path == sandbox.ProxyPath
	if !onShim && !onProxy && !forShim && !forProxy {
		return false, nil
	}
	x.enforceOnly(sandbox.Inert)
	x.bypassRewriter()

	script, isPage := sb.runtime.scripts[path], onShim && forShim || onProxy && forProxy
	switch {
	case x.refusesRequest():
		err = sb.app.observer.refuse(originHandler, w, http.StatusForbidden, serviceWorkerRefusal)
	case onShim && x.isReport(sb.shim.Policy), onProxy && x.isReport(sb.proxy):
		err = sb.app.observer.receiveReport(originHandler, w, r)
	case !isPage && (forShim || forProxy):
		err = sb.refuse(w, sandbox.Misplaced(path, sb.domain))
	case !isPage && script == nil:
		err = sb.app.observer.refuse(originHandler, w, http.StatusNotFound, sandboxNotFound)
	case !isRead(r):
		w.Header().Set("Allow", "GET, HEAD")
		err = sb.app.observer.refuse(originHandler, w, http.StatusMethodNotAllowed, "Only GET and HEAD are served.")
	case script != nil:
		w.Header().Set(allowOriginField, "*")
		err = sb.send(x, w, r, script, sandbox.Inert)
	case onShim:
		err = sb.serveShim(x, w, r, x.asked.RawQuery)
	default:
		err = sb.serveProxy(x, w, r, x.asked.RawQuery)
	}
	return true, err
}

const sandboxNotFound = "A sandbox origin serves only its one page: /<product>/shim.html, where the product is " +
	"up to 128 of a-z, 0-9, _ and -, or /mcp-apps."

func (sb *sandboxes) serveShim(x *exchange, w http.ResponseWriter, r *http.Request, query string) error {
	if refusal := sb.shim.Check(query); refusal != nil {
		return sb.refuse(w, refusal)
	}
	return sb.send(x, w, r, sb.shim.Body, sb.shim.Policy)
}

func (sb *sandboxes) serveProxy(x *exchange, w http.ResponseWriter, r *http.Request, query string) error {
	grant, refusal := sb.proxy.Grant(r.Header, query)
	if refusal != nil {
		return sb.refuse(w, refusal)
	}
	if len(grant.Omitted) > 0 {
		sb.log.warn("an MCP app declared what it cannot have", loggedHost(r), zap.Strings("omitted", grant.Omitted))
	}
	x.enforceOnly(grant.Policy)
	return sendOnce(w, http.StatusOK, sb.proxy.Page(grant))
}

func (sb *sandboxes) send(x *exchange, w http.ResponseWriter, r *http.Request, body *filecache.Body, p *policy.Policy) error {
	x.enforceOnly(p)
	w.Header()["Content-Type"] = []string{body.ContentType}
	return sb.app.send(w, r, body, p.Fingerprint())
}

func (sb *sandboxes) refuse(w http.ResponseWriter, refusal *sandbox.Refusal) error {
	sb.app.observer.refused(originHandler, refusal.Status)
	return sendOnce(w, refusal.Status, refusal.Page())
}

// sendOnce sends a page that was made for this request, and has the request's text in it.
func sendOnce(w http.ResponseWriter, status int, page []byte) error {
	h := w.Header()
	h.Set("Content-Type", "text/html; charset=utf-8")
	h.Set("Content-Length", strconv.Itoa(len(page)))
	h.Set("Cache-Control", "no-store")
	return sendUntrusted(w, func(w http.ResponseWriter) error {
		w.WriteHeader(status)
		_, _ = w.Write(page) // a client that has left is no error of ours
		return nil
	})
}
