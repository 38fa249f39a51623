package widgets

import (
	"errors"
	"net/http"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/rewrite"
	"github.com/caddywidgets/caddy-widgets/policy"
)

// WidgetApproval serves a widget only as the exact bytes that were approved, at
// `/<id>/<hash>/<key>/<path>`. It answers every request that reaches it.
type WidgetApproval struct {
	InstallationSettings

	app          *App
	installation *installation
	policies     *widgetPolicies
}

// CaddyModule returns the Caddy module information.
func (*WidgetApproval) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{
		ID:  "http.handlers.widget_approval",
		New: func() caddy.Module { return new(WidgetApproval) },
	}
}

// Provision checks the settings and joins the installation.
func (wa *WidgetApproval) Provision(ctx caddy.Context) error {
	settings, err := wa.normalized()
	if err != nil {
		return err
	}
	if settings.Root, err = provisionRoot(settings.Root, ctx.Logger()); err != nil {
		return err
	}
	if wa.app, err = enlist(ctx); err != nil {
		return err
	}
	if wa.installation, err = wa.app.installation(ctx, settings); err != nil {
		return err
	}
	wa.policies = newWidgetPolicies(settings)

	sites := wa.app.sitesAround(ctx)
	for _, s := range sites {
		s.installations = append(s.installations, wa.installation)
		if settings.Root != "" {
			s.packageDirs = append(s.packageDirs, settings.Root)
		}
	}
	return checkEmbedders(sites, policy.Settings{FrameAncestors: settings.FrameAncestors})
}

// ServeHTTP implements caddyhttp.MiddlewareHandler.
func (wa *WidgetApproval) ServeHTTP(w http.ResponseWriter, r *http.Request, _ caddyhttp.Handler) error {
	x := exchangeOf(r)
	x.bypassRewriter()
	err := wa.serve(x, w, r)
	if err == nil {
		return nil
	}
	if err := wa.policies.enforce(x, r, nil); err != nil {
		return err
	}
	if refusal, ok := errors.AsType[*gate.Refusal](err); ok {
		if err != error(refusal) { //nolint:errorlint // there is more to it than the client is told
			wa.installation.logger.Error("cannot serve a widget's file", zap.Error(err))
		}
		wa.app.observer.refusedWidget(wa.installation.Name, gate.ParseAddress(r.URL.Path).ID, refusal)
		return wa.app.observer.refuse(approvalHandler, w, refusal.Status, refusal.Reason)
	}
	if _, ok := errors.AsType[caddyhttp.HandlerError](err); ok {
		return err
	}
	return wa.app.fileError(w, r, err)
}

var errServiceWorker = &gate.Refusal{Status: http.StatusForbidden, Reason: serviceWorkerRefusal}

func (wa *WidgetApproval) serve(x *exchange, w http.ResponseWriter, r *http.Request) error {
	in := wa.installation
	if !wa.app.isCurrent() {
		// A connection outlived its config, and the new one may have revoked the widget.
		in = activeApp().installations[in.Name]
	}
	address := gate.ParseAddress(r.URL.Path)
	switch {
	case len(r.Header["Service-Worker"]) > 0:
		return errServiceWorker
	case in == nil:
		return gate.ErrNotFound
	case isWidgetAPI(r.URL.Path):
		return wa.serveAPI(x, w, r, in)
	case x.publisher != nil && x.publisher.id != address.ID.Publisher():
		return gate.ErrNotFound
	}

	if in.Public && address == (gate.Address{ID: address.ID}) {
		running, err := in.gate.Running(address.ID)
		if err != nil {
			return err
		}
		return wa.redirect(x, w, r, mountPath(x, r)+running.Base())
	}

	form := gate.Form{OneRange: filecache.WantsOneRange(r)}
	use := rewrite.UseOf(r)
	if x.components != nil && use.Shows(w.Header()) {
		form.Runtime = x.components.runtime.tag
	}
	body, file, err := in.gate.File(r.Context(), address, form)
	switch {
	case err != nil:
		return err
	case !isRead(r):
		return methodNotAllowed(w)
	case address.File == "" && !strings.HasSuffix(r.URL.Path, "/"):
		return wa.redirect(x, w, r, mountPath(x, r)+address.Base())
	case address.File == "" && strings.Contains(file, "/") && strings.Contains(r.Header.Get("Accept"), "text/html"):
		// A browser resolves the entry's relative links against its address.
		return wa.redirect(x, w, r, mountPath(x, r)+address.Base()+file)
	}

	if err := wa.policies.enforce(x, r, &address); err != nil {
		return err
	}
	w.Header()["Content-Type"] = []string{body.ContentType}
	if x.components != nil && filecache.IsPage(file) {
		use.AddVary(w.Header())
	}
	return wa.app.send(w, r, body, x.policies[0].Fingerprint())
}

func (wa *WidgetApproval) redirect(x *exchange, w http.ResponseWriter, r *http.Request, to string) error {
	if err := wa.policies.enforce(x, r, nil); err != nil {
		return err
	}
	return redirect(x, w, http.StatusFound, to)
}

// mountPath returns what a handle_path has taken off the front of r's path.
func mountPath(x *exchange, r *http.Request) string {
	prefix, ok := strings.CutSuffix(x.asked.Path, r.URL.Path)
	if !ok || len(prefix) > maxURLBytes {
		return ""
	}
	return prefix
}

// Interface guards
var (
	_ caddy.Provisioner           = (*WidgetApproval)(nil)
	_ caddyhttp.MiddlewareHandler = (*WidgetApproval)(nil)
)
