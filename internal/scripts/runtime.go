package scripts

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/caddywidgets/caddy-widgets/normalize"
	"github.com/caddywidgets/caddy-widgets/policy"
	"github.com/caddywidgets/caddy-widgets/web"
)

const maxSettingBytes = 2048

// besidePages are the files under runtime_base, by name.
var besidePages = map[string]File{
	string(PageRuntime): PageRuntime,
	string(Host):        Host,
	// Other implementations have a larger runtime under this name; ours needs only one.
	"rc-runtime.full.js": PageRuntime,
}

// Runtime is what the runtime and runtime_base settings come to.
type Runtime struct {
	// Tag goes into each page.
	Tag normalize.Runtime

	// PolicyOptions let the runtime run under a policy.
	PolicyOptions policy.Options

	// Version stands for the runtime in ETags.
	Version string

	files   map[string]File // by path
	ownPath string          // of a runtime on this origin that is not ours
}

// NewRuntime reads the runtime and runtime_base settings. Either may be empty.
func NewRuntime(setting, base string) (rt *Runtime, err error) {
	base = cmp.Or(base, "/")
	if !strings.HasPrefix(base, "/") || strings.ContainsAny(base, "?#*{%\\") || len(base) > maxSettingBytes {
		return nil, fmt.Errorf("runtime_base %.200q is not a plain path; write one such as /_rc/", base)
	}
	runtimePath := path.Join(base, string(PageRuntime))
	rt = &Runtime{
		PolicyOptions: policy.Options{ReportBase: base},
		Version:       fmt.Sprintf("%.4x", sha256.Sum256([]byte(setting+"\n"+base+"\n"+web.Runtime))),
		files:         map[string]File{},
	}
	for name, file := range besidePages {
		rt.files[path.Join(base, name)] = file
	}

	switch strings.ToLower(setting) {
	case "":
		bodies, err := Load()
		if err != nil {
			return nil, err
		}
		rt.Tag = normalize.RuntimeAt((&url.URL{Path: runtimePath, RawQuery: Query(bodies[PageRuntime])}).String())
	case "off":
	case "inline":
		rt.PolicyOptions.RuntimeSource = web.Runtime
		rt.Tag, err = normalize.InlineRuntime(web.Runtime)
	default:
		err = rt.loadFrom(setting)
	}
	return rt, err
}

func (rt *Runtime) loadFrom(address string) error {
	u, err := url.Parse(address)
	if err == nil && strings.HasPrefix(address, "/") && !strings.HasPrefix(address, "//") {
		rt.ownPath = u.Path
	} else {
		_, u, err = policy.ParseURL(address)
		rt.PolicyOptions.RuntimeURL = address
	}
	if err != nil || len(address) > maxSettingBytes || strings.ContainsFunc(u.RawQuery, func(r rune) bool { return r > '~' }) {
		return fmt.Errorf("runtime %.200q is not understood; write runtime https://host/path.js, runtime /path.js, runtime inline or runtime off", address)
	}
	rt.Tag = normalize.RuntimeAt(u.String())
	return nil
}

// FileAt returns the built-in script at a path, or "".
func (rt *Runtime) FileAt(path string) File { return rt.files[path] }

// Paths returns where the built-in scripts are served.
func (rt *Runtime) Paths() []string {
	return slices.Sorted(maps.Keys(rt.files))
}

// LoadablePaths returns the scripts on this origin that an approved widget may load.
func (rt *Runtime) LoadablePaths() []string {
	if rt.ownPath == "" {
		return rt.Paths()
	}
	return append(rt.Paths(), rt.ownPath)
}
