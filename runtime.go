package widgets

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/normalize"
	"github.com/caddywidgets/caddy-widgets/policy"
	"github.com/caddywidgets/caddy-widgets/web"
)

const (
	runtimeName = "rc-runtime.js"
	maxURLBytes = 2048
)

// builtInScripts are served under runtime_base. Other implementations have a
// larger runtime under the second name; ours needs only one.
var builtInScripts = map[string]*filecache.Body{
	runtimeName:          builtIn(runtimeName),
	"rc-runtime.full.js": builtIn(runtimeName),
	"rc-host.js":         builtIn("rc-host.js"),
}

func builtIn(name string) *filecache.Body {
	content, err := web.Dist.ReadFile("dist/" + name)
	body, bodyErr := filecache.NewBody(name, content, nil)
	if err = cmp.Or(err, bodyErr); err != nil {
		panic(err) // the module was built without its bundles
	}
	return body
}

// pageRuntime is what the runtime and runtime_base settings come to.
type pageRuntime struct {
	tag     *normalize.Runtime
	allowed policy.Options
	version string

	scripts map[string]*filecache.Body // by path
	ownPath string                     // of a runtime on this origin that is not ours
}

func newPageRuntime(setting, base string) (pageRuntime, error) {
	base = cmp.Or(base, "/")
	if !strings.HasPrefix(base, "/") || strings.ContainsAny(base, "?#*{%\\") || len(base) > maxURLBytes {
		return pageRuntime{}, fmt.Errorf("runtime_base %.200q is not a plain path; write one such as /_rc/", base)
	}
	rt := pageRuntime{tag: new(normalize.Runtime), scripts: map[string]*filecache.Body{}}
	rt.allowed.ReportBase = base
	for name, body := range builtInScripts {
		rt.scripts[path.Join(base, name)] = body
	}
	rt.version = fmt.Sprintf("%.4x", sha256.Sum256([]byte(setting+"\n"+base+"\n"+web.Runtime)))

	var err error
	switch strings.ToLower(setting) {
	case "":
		*rt.tag = normalize.RuntimeAt((&url.URL{Path: path.Join(base, runtimeName)}).String())
	case "off":
	case "inline":
		rt.allowed.RuntimeSource = web.Runtime
		*rt.tag, err = normalize.InlineRuntime(web.Runtime)
	default:
		err = rt.loadFrom(setting)
	}
	return rt, err
}

func (rt *pageRuntime) loadFrom(address string) error {
	u, err := url.Parse(address)
	if err == nil && strings.HasPrefix(address, "/") && !strings.HasPrefix(address, "//") {
		rt.ownPath = u.Path
	} else {
		_, u, err = policy.ParseURL(address)
		rt.allowed.RuntimeURL = address
	}
	if err != nil || len(address) > maxURLBytes || strings.ContainsFunc(u.RawQuery, func(r rune) bool { return r > '~' }) {
		return fmt.Errorf("runtime %.200q is not understood; write runtime https://host/path.js, runtime /path.js, runtime inline or runtime off", address)
	}
	*rt.tag = normalize.RuntimeAt(u.String())
	return nil
}

// scriptAt returns the built-in script that r asks for, or nil. The path as the
// client sent it counts too, so that no rewrite can put another file there.
func (rt *pageRuntime) scriptAt(x *exchange, r *http.Request) *filecache.Body {
	if script := rt.scripts[r.URL.Path]; script != nil {
		return script
	}
	return rt.scripts[x.asked.Path]
}

func (rt *pageRuntime) scriptPaths() []string {
	return slices.Sorted(maps.Keys(rt.scripts))
}

// loadablePaths are the scripts on this origin that an approved widget may load.
func (rt *pageRuntime) loadablePaths() []string {
	if rt.ownPath == "" {
		return rt.scriptPaths()
	}
	return append(rt.scriptPaths(), rt.ownPath)
}
