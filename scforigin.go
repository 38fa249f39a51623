package widgets

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"reflect"
	"slices"
	"sync"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/internal/folder"
	"github.com/caddywidgets/caddy-widgets/policy"
	"github.com/caddywidgets/caddy-widgets/scfhash"
)

const maxPublisherID = 1024

// SCFOrigin gives each publisher an origin of its own, `<label>.<domain>`, where
// the label is a hash of the publisher's id. It can serve sandbox origins too.
// Every other host gets a 404.
//
// It sets the site root to the publisher's folder, and these placeholders:
//
// Placeholder | Description
// ------------|-------------
// `{scf.publisher}` | The publisher's id
// `{scf.label}` | The first label of the host
type SCFOrigin struct {
	// The domain under which the origins are. Required.
	Domain string `json:"domain,omitempty"`

	// A folder of publishers: each folder in it is the root of the publisher
	// of that name. New ones are found with no reload.
	Root string `json:"root,omitempty"`

	// More publishers, or settings for some of those in `root`, by id.
	Publishers map[string]Publisher `json:"publishers,omitempty"`

	// The policy of every publisher. What it leaves out comes from remote_components.
	policy.Settings

	// Serve the Safe Content Frame shim, on `<hash>-h<digits>.<domain>`.
	Shim *Shim `json:"shim,omitempty"`

	// Serve the MCP Apps sandbox proxy, on `<32 hex digits>.<domain>`.
	MCPApps *MCPApps `json:"mcp_apps,omitempty"`

	sandboxes  *sandboxes // nil with neither
	domain     string
	root       string
	rules      *rules
	configured map[string]*publisher // by label
	folders    *folder.Index[*publisher]
	site       *site
	hidden     func() hiddenPaths
	fileSystem string // confines the publishers in root
	logger     *zap.Logger
	observer   *observer
}

// Publisher is the settings of one publisher.
type Publisher struct {
	// The publisher's folder. Default: the one named for it in the handler's `root`.
	Root string `json:"root,omitempty"`

	// The publisher's policy. What it leaves out comes from the handler.
	policy.Settings
}

// publisher is who a request's host names.
type publisher struct {
	id    string
	root  string // empty if it has no folder
	rules *rules
	vars  siteVars
}

// CaddyModule returns the Caddy module information.
func (*SCFOrigin) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{
		ID:  "http.handlers.scf_origin",
		New: func() caddy.Module { return new(SCFOrigin) },
	}
}

// Provision checks the settings and prepares each publisher's policy.
func (s *SCFOrigin) Provision(ctx caddy.Context) error {
	app, err := enlist(ctx)
	if err != nil {
		return err
	}
	s.logger, s.observer = ctx.Logger(), app.observer
	if s.domain, err = parseDomain(caddy.NewReplacer().ReplaceKnown(s.Domain, "")); err != nil {
		return err
	}
	s.noteSharedSite()
	if s.rules, err = s.newRules(s.Settings); err != nil {
		return err
	}
	if s.root, err = provisionRoot(s.Root, s.logger); err != nil {
		return err
	}
	if s.root != "" {
		s.folders = folder.NewIndex(s.root, s.publisherInRoot)
	}
	s.fileSystem = s.confine(ctx, "", s.folderInRoot)
	s.configured = make(map[string]*publisher, len(s.Publishers))
	for id, settings := range s.Publishers {
		if s.configured[scfhash.Publisher(id)], err = s.provisionPublisher(ctx, id, settings); err != nil {
			return fmt.Errorf("publisher %.80q: %w", id, err)
		}
	}

	if s.sandboxes, err = s.provisionSandboxes(app); err != nil {
		return err
	}

	sites := app.sitesAround(ctx)
	s.site = sites[0]
	s.hidden = sync.OnceValue(func() hiddenPaths {
		server := sites[len(sites)-1]
		return newHiddenPaths(slices.Concat(s.site.privateFiles, server.packageDirs), server.storageDir)
	})
	s.site.origins = append(s.site.origins, s)
	app.origins = append(app.origins, s)
	return notePrivateFiles(ctx, sites, nil)
}

func (s *SCFOrigin) provisionPublisher(ctx caddy.Context, id string, settings Publisher) (p *publisher, err error) {
	if err := checkPublisherID(id); err != nil {
		return nil, err
	}
	root, err := provisionRoot(settings.Root, s.logger)
	if err != nil {
		return nil, err
	}
	fileSystem := s.fileSystem
	if root != "" {
		fileSystem = s.confine(ctx, id, func(string) string { return root })
	}
	p = s.newPublisher(id, root, fileSystem)
	if !reflect.ValueOf(settings.Settings).IsZero() {
		p.rules, err = s.newRules(settings.Or(s.Settings))
	}
	return p, err
}

func (s *SCFOrigin) newPublisher(id, root, fileSystem string) *publisher {
	return &publisher{id: id, root: root, rules: s.rules, vars: newSiteVars(root, fileSystem)}
}

// publisherInRoot describes the publisher whose folder has that name.
func (s *SCFOrigin) publisherInRoot(id string) (label string, p *publisher) {
	label, p = scfhash.Publisher(id), s.newPublisher(id, filepath.Join(s.root, id), s.fileSystem)
	if configured := s.configured[label]; configured != nil {
		p.rules = configured.rules
	}
	return label, p
}

func checkPublisherID(id string) error {
	if id == "" || len(id) > maxPublisherID {
		return errors.New("a publisher's id is 1 to 1024 bytes long")
	}
	return nil
}

func (s *SCFOrigin) newRules(settings policy.Settings) (*rules, error) {
	if err := s.checkEmbedders(settings); err != nil {
		return nil, err
	}
	return newRules(settings, policy.Options{Publisher: true}, "")
}

// ServeHTTP implements caddyhttp.MiddlewareHandler.
func (s *SCFOrigin) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	x := exchangeOf(r)
	label, p := s.find(r.Host)
	if p == nil {
		if served, err := s.sandboxes.serve(x, w, r); served {
			return err
		}
		x.enforce(s.rules)
		x.announced = nil
		return s.observer.refuse(originHandler, w, http.StatusNotFound, "There is no publisher at this host.")
	}
	x.publisher, x.label, x.hostOnlyCookies = p, label, true
	x.enforce(p.rules)
	if x.refusesRequest() && !s.site.allowsServiceWorkers {
		return s.observer.refuse(originHandler, w, http.StatusForbidden, serviceWorkerRefusal)
	}
	if x.isReport(p.rules.policy) {
		return s.observer.receiveReport(originHandler, w, r)
	}

	r.Context().Value(caddy.ReplacerCtxKey).(*caddy.Replacer).Map(x.placeholder)
	p.vars.set(r)
	return next.ServeHTTP(w, r)
}

// placeholder is a caddy.ReplacerFunc. Few requests use these, and setting them would cost all a map.
func (x *exchange) placeholder(name string) (any, bool) {
	switch name {
	case "scf.publisher":
		return x.publisher.id, true
	case "scf.label":
		return x.label, true
	}
	return nil, false
}

// find returns the publisher that host names, or nil.
func (s *SCFOrigin) find(host string) (label string, p *publisher) {
	label, ok := scfhash.Label(host, s.domain)
	if !ok || !scfhash.IsPublisher(label) {
		return "", nil
	}
	p = s.configured[label]
	if p != nil && p.root != "" {
		return label, p
	}
	if s.folders != nil {
		if found, ok := s.folders.Lookup(label); ok {
			return label, found
		}
	}
	if p != nil {
		return label, p
	}
	for _, in := range s.site.installations {
		if id, ok := in.gate.Publisher(label); ok {
			return label, s.newPublisher(id, "", s.fileSystem)
		}
	}
	return "", nil
}

// Interface guards
var (
	_ caddy.Provisioner           = (*SCFOrigin)(nil)
	_ caddyhttp.MiddlewareHandler = (*SCFOrigin)(nil)
)
