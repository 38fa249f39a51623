package origins

import (
	"fmt"
	"net/http"
	"strconv"

	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/guard"
	"github.com/caddywidgets/caddy-widgets/internal/observe"
	"github.com/caddywidgets/caddy-widgets/internal/respond"
	"github.com/caddywidgets/caddy-widgets/internal/sandbox"
	"github.com/caddywidgets/caddy-widgets/internal/scripts"
	"github.com/caddywidgets/caddy-widgets/policy"
	"github.com/caddywidgets/caddy-widgets/scfhash"
)

// sandboxes serves the origins on which a host shows documents of its own choice.
type sandboxes struct {
	domain  string
	shim    *sandbox.Shim  // or nil
	proxy   *sandbox.Proxy // or nil
	runtime *scripts.Runtime

	scripts  scripts.Bodies
	cache    *filecache.Cache
	observer *observe.Observer
	log      *observe.SampledLog
}

func (h *Handler) newSandboxes() (sb *sandboxes, err error) {
	if h.Shim == nil && h.MCPApps == nil {
		return nil, nil
	}
	sb = &sandboxes{domain: h.domain, scripts: h.Scripts, cache: h.Cache, observer: h.Observer, log: observe.NewSampledLog(h.logger)}
	if h.Shim != nil {
		if sb.shim, err = sandbox.NewShim(h.domain, *h.Shim); err == nil {
			err = h.checkAncestors(*h.Shim)
		}
		if err != nil {
			return nil, fmt.Errorf("shim: %w", err)
		}
	}
	if h.MCPApps != nil {
		if sb.proxy, err = sandbox.NewProxy(h.domain, *h.MCPApps); err == nil {
			err = h.checkAncestors(policy.Settings{FrameAncestors: h.MCPApps.FrameAncestors})
		}
		if err != nil {
			return nil, fmt.Errorf("mcp_apps: %w", err)
		}
	}
	sb.runtime, err = scripts.NewRuntime("", "")
	return sb, err
}

// serve answers a request that is for a sandbox origin, or for the page of one.
func (sb *sandboxes) serve(x *guard.Exchange, w http.ResponseWriter, r *http.Request) (served bool, err error) {
	if sb == nil {
		return false, nil
	}
	// The pages go by the address that the browser has, whatever a rewrite made of it.
	path := x.Asked.EscapedPath()
	label, _ := scfhash.Label(r.Host, sb.domain)
	isShimHost := sb.shim != nil && scfhash.IsShim(label)
	isShimPath := sb.shim != nil && sandbox.IsShimPath(path)
	isProxyHost := sb.proxy != nil && scfhash.IsMCP(label)
	isProxyPath := sb.proxy != nil && path == sandbox.ProxyPath
	if !isShimHost && !isProxyHost && !isShimPath && !isProxyPath {
		return false, nil
	}
	x.EnforceOnly(sandbox.Inert)
	x.BypassRewriter()

	script := sb.scripts[sb.runtime.FileAt(path)]
	isPage := isShimHost && isShimPath || isProxyHost && isProxyPath
	switch {
	case x.IsForbiddenWorker():
		err = sb.observer.Refuse(observe.SCFOrigin, w, http.StatusForbidden, respond.NoServiceWorkers)
	case isShimHost && x.IsReport(sb.shim.Policy), isProxyHost && x.IsReport(sb.proxy):
		err = sb.observer.ReceiveReport(observe.SCFOrigin, w, r)
	case !isPage && (isShimPath || isProxyPath):
		err = sb.refuse(w, sandbox.Misplaced(path, sb.domain))
	case !isPage && script == nil:
		err = sb.observer.Refuse(observe.SCFOrigin, w, http.StatusNotFound, sandboxNotFound)
	case !respond.IsRead(r):
		err = refuseMethod(sb.observer, w)
	case script != nil:
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Content-Type", script.ContentType)
		err = respond.Script(w, r, sb.cache, script, sandbox.Inert.Fingerprint())
	case isShimHost:
		err = sb.serveShim(x, w, r)
	default:
		err = sb.serveProxy(x, w, r)
	}
	return true, err
}

const sandboxNotFound = "A sandbox origin serves only its one page: /<product>/shim.html, where the product is " +
	"up to 128 of a-z, 0-9, _ and -, or /mcp-apps."

func (sb *sandboxes) serveShim(x *guard.Exchange, w http.ResponseWriter, r *http.Request) error {
	if refusal := sb.shim.Check(x.Asked.RawQuery); refusal != nil {
		return sb.refuse(w, refusal)
	}
	x.EnforceOnly(sb.shim.Policy)
	w.Header().Set("Content-Type", sb.shim.Body.ContentType)
	return respond.Body(w, r, sb.cache, sb.shim.Body, sb.shim.Policy.Fingerprint())
}

func (sb *sandboxes) serveProxy(x *guard.Exchange, w http.ResponseWriter, r *http.Request) error {
	grant, refusal := sb.proxy.Grant(r.Header, x.Asked.RawQuery)
	if refusal != nil {
		return sb.refuse(w, refusal)
	}
	if len(grant.Omitted) > 0 {
		sb.log.Warn(r, "an MCP app declared what it cannot have", zap.Strings("omitted", grant.Omitted))
	}
	x.EnforceOnly(grant.Policy)
	return sendUncached(w, http.StatusOK, sb.proxy.Page(grant))
}

func (sb *sandboxes) refuse(w http.ResponseWriter, refusal *sandbox.Refusal) error {
	sb.observer.CountRefusal(observe.SCFOrigin, refusal.Status)
	return sendUncached(w, refusal.Status, refusal.Page())
}

// sendUncached sends a page that was made for this request, and has the request's text in it.
func sendUncached(w http.ResponseWriter, status int, page []byte) error {
	h := w.Header()
	h.Set("Content-Type", "text/html; charset=utf-8")
	h.Set("Content-Length", strconv.Itoa(len(page)))
	h.Set("Cache-Control", "no-store")
	return respond.Untrusted(w, func(w http.ResponseWriter) error {
		w.WriteHeader(status)
		_, _ = w.Write(page) // a client that has left is no error of ours
		return nil
	})
}
