// Package site is how the handlers of one site block find each other, and agree
// on the files that none of them may publish. Handlers add to it while they are
// provisioned. Afterwards it is only read.
package site

import (
	"slices"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/policy"
)

// Registry has the blocks of one config. The zero value is ready.
type Registry struct {
	blocks map[any]*block // by *caddyhttp.Server or *caddyhttp.Subroute
}

// block is a server, a site block, or a block inside one.
type block struct {
	ancestorChecks []func(policy.Settings) error // of the scf_origin handlers directly in this block

	// These come from this block or from any inside it.
	widgets              []Widgets
	packageDirs          []string
	privateFiles         []string
	allowsServiceWorkers bool

	storageDir string // empty unless Caddy's storage is a folder
}

// Widgets is what the handlers before a widget_approval need to know of it.
type Widgets interface {
	// Answers reports a path that must be passed on to it.
	Answers(path string) bool

	// Publisher returns the publisher of approved widgets that has this hostname label.
	Publisher(label string) (id string, ok bool)

	// WidgetAt returns the widget that has an origin of its own with this label.
	WidgetAt(label string) (id approvals.ID, ok bool)
}

// Site is the surroundings of one handler.
type Site struct {
	blocks []*block // innermost first; the last is the server
}

// Around returns the surroundings of the handler being provisioned.
func (r *Registry) Around(ctx caddy.Context) Site {
	keys := []any{ctx.Value(caddyhttp.ServerCtxKey)}
	for _, module := range ctx.Modules() {
		if subroute, ok := module.(*caddyhttp.Subroute); ok {
			keys = append(keys, subroute)
		}
	}
	if r.blocks == nil {
		r.blocks = map[any]*block{}
	}
	var s Site
	for _, key := range slices.Backward(keys) {
		if r.blocks[key] == nil {
			r.blocks[key] = new(block)
		}
		s.blocks = append(s.blocks, r.blocks[key])
	}
	return s
}

func (s Site) own() *block    { return s.blocks[0] }
func (s Site) server() *block { return s.blocks[len(s.blocks)-1] }

// AddWidgets adds a widget_approval, and its folder of packages if it has one.
func (s Site) AddWidgets(widgets Widgets, packageDir string) {
	for _, b := range s.blocks {
		b.widgets = append(b.widgets, widgets)
		if packageDir != "" {
			b.packageDirs = append(b.packageDirs, packageDir)
		}
	}
}

// IsWidgetPath reports whether path is for a widget_approval in the handler's block.
func (s Site) IsWidgetPath(path string) bool {
	return slices.ContainsFunc(s.own().widgets, func(w Widgets) bool { return w.Answers(path) })
}

// WidgetPublisher returns the publisher of the block's approved widgets that has this label.
func (s Site) WidgetPublisher(label string) (id string, ok bool) {
	for _, widgets := range s.own().widgets {
		if id, ok := widgets.Publisher(label); ok {
			return id, true
		}
	}
	return "", false
}

// WidgetAt returns the block's widget that has an origin of its own with this label.
func (s Site) WidgetAt(label string) (id approvals.ID, ok bool) {
	for _, widgets := range s.own().widgets {
		if id, ok := widgets.WidgetAt(label); ok {
			return id, true
		}
	}
	return "", false
}

// AllowServiceWorkers notes a remote_components that allows them.
func (s Site) AllowServiceWorkers() {
	for _, b := range s.blocks {
		b.allowsServiceWorkers = true
	}
}

// MayAllowServiceWorkers reports that scf_origin must leave the refusal to a later handler.
func (s Site) MayAllowServiceWorkers() bool { return s.own().allowsServiceWorkers }

// AddAncestorCheck has check judge the frame_ancestors of the block's later handlers.
func (s Site) AddAncestorCheck(check func(policy.Settings) error) {
	s.own().ancestorChecks = append(s.own().ancestorChecks, check)
}

// IsUnderOrigins reports whether an scf_origin comes before the handler.
func (s Site) IsUnderOrigins() bool {
	return slices.ContainsFunc(s.blocks, func(b *block) bool { return len(b.ancestorChecks) > 0 })
}

// CheckAncestors holds a handler's frame_ancestors to the scf_origin handlers before it.
func (s Site) CheckAncestors(settings policy.Settings) error {
	for _, b := range s.blocks {
		for _, check := range b.ancestorChecks {
			if err := check(settings); err != nil {
				return err
			}
		}
	}
	return nil
}
