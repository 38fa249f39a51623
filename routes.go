package widgets

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"
	"github.com/caddyserver/caddy/v2/caddyconfig/httpcaddyfile"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
	"github.com/caddywidgets/caddy-widgets/internal/installation"
	"github.com/caddywidgets/caddy-widgets/internal/scripts"
	"github.com/caddywidgets/caddy-widgets/policy"
)

// These functions make routes of a Caddyfile's directives, whose grammar is in caddyfile.go.

func parseSCFOrigin(h httpcaddyfile.Helper) ([]httpcaddyfile.ConfigValue, error) {
	s := new(SCFOrigin)
	matcher, err := parseHandler(h, s)
	return h.NewRoute(matcher, s), err
}

func parseRemoteComponents(h httpcaddyfile.Helper) ([]httpcaddyfile.ConfigValue, error) {
	rc := &RemoteComponents{Hide: h.Caddyfiles()}
	matcher, err := parseHandler(h, rc)
	if err != nil || matcher == nil {
		return h.NewRoute(matcher, rc), err
	}
	// The pages that match load the built-in scripts, which may not.
	runtime, err := scripts.NewRuntime(rc.Runtime, rc.RuntimeBase)
	if err != nil {
		return nil, err
	}
	paths := runtime.Paths()
	if rc.ReportViolations != nil {
		paths = append(paths, policy.ReportPath(rc.RuntimeBase))
	}
	scriptsMatcher := caddy.ModuleMap{"path": caddyconfig.JSON(paths, nil)}
	return append(h.NewRoute(matcher, rc), h.NewRoute(scriptsMatcher, rc)...), nil
}

func parseWidgetApproval(h httpcaddyfile.Helper) ([]httpcaddyfile.ConfigValue, error) {
	wa := new(WidgetApproval)
	matcher, err := parseHandler(h, wa)
	if err != nil {
		return nil, err
	}
	settings, err := installation.Settings(wa.InstallationSettings).Normalized()
	if err = cmp.Or(err, checkAddressable(matcher)); err != nil {
		return nil, h.WrapErr(err)
	}
	// Provision would find this too, but could not name the line.
	key := "widget_approval " + settings.Name
	if settings.Root, err = filepath.Abs(settings.Root); err != nil || strings.Contains(wa.Root, "{") {
		return h.NewRoute(matcher, wa), err // only Provision can tell which folder it is
	}
	if earlier, ok := h.State[key].(installation.Settings); ok {
		if err := earlier.MustEqual(settings); err != nil {
			return nil, h.WrapErr(err)
		}
	}
	h.State[key] = settings
	return h.NewRoute(matcher, wa), nil
}

// checkAddressable refuses a path matcher that no widget's address can match.
func checkAddressable(matcher caddy.ModuleMap) error {
	var paths []string
	if json.Unmarshal(matcher["path"], &paths) != nil || len(paths) == 0 {
		return nil //nolint:nilerr // it has no path matcher
	}
	for _, path := range paths {
		if first := gate.ParseAddress(path).ID; strings.ContainsAny(string(first), "*.{") || first == "_widgets" || first == "agentmux" {
			return nil
		}
	}
	return fmt.Errorf("a widget's address starts with its id, so none matches %s; to serve under a prefix, put widget_approval inside handle_path %[1]s", paths[0])
}

func parseWidgetConsole(h httpcaddyfile.Helper) (caddyhttp.MiddlewareHandler, error) {
	wc := new(WidgetConsole)
	return wc, wc.UnmarshalCaddyfile(h.Dispenser)
}

// parseHandler reads a directive into handler, and returns its matcher.
func parseHandler(h httpcaddyfile.Helper, handler caddyfile.Unmarshaler) (caddy.ModuleMap, error) {
	h.Next()
	directive := h.Val()
	// Caddy takes a folder for a path matcher, which would leave the site unprotected.
	if h.NextArg() {
		if arg := h.Val(); strings.HasPrefix(arg, "/") && !strings.Contains(arg, "*") && !filecache.IsPage(arg) {
			return nil, h.Errf("%s would apply to the one URL %q and leave the rest of the site as it is; "+
				"for a folder write root %[2]s inside its block, and for the URLs under it write %[1]s %[3]s/*", directive, arg, strings.TrimSuffix(arg, "/"))
		}
		h.Prev()
	}
	matcher, err := h.ExtractMatcherSet()
	if err != nil {
		return nil, h.WrapErr(err)
	}
	return matcher, handler.UnmarshalCaddyfile(h.Dispenser)
}
