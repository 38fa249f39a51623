package origins

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"

	"github.com/caddyserver/caddy/v2"

	"github.com/caddywidgets/caddy-widgets/internal/folder"
	"github.com/caddywidgets/caddy-widgets/internal/guard"
	"github.com/caddywidgets/caddy-widgets/internal/site"
	"github.com/caddywidgets/caddy-widgets/policy"
	"github.com/caddywidgets/caddy-widgets/scfhash"
)

const maxPublisherID = 1024

type publisher struct {
	guard.Publisher
	label      string
	fileSystem string // see registerFileSystem
}

// CheckPublisherID refuses an id that is empty or too long.
func CheckPublisherID(id string) error {
	if id == "" || len(id) > maxPublisherID {
		return errors.New("a publisher's id is 1 to 1024 bytes long")
	}
	return nil
}

func (h *Handler) provisionPublishers(ctx caddy.Context) (err error) {
	if h.root, err = site.ResolveRoot(h.Root, h.logger); err != nil {
		return err
	}
	if h.root != "" {
		h.folders = folder.NewIndex(h.root, h.publisherInRoot)
	}
	h.fileSystem = h.registerFileSystem(ctx, "", h.folderInRoot)
	h.configured = make(map[string]*publisher, len(h.Publishers))
	for id, config := range h.Publishers {
		p, err := h.configuredPublisher(ctx, id, config)
		if err != nil {
			return fmt.Errorf("publisher %.80q: %w", id, err)
		}
		h.configured[p.label] = p
	}
	return nil
}

func (h *Handler) newPublisher(id, label, root string) *publisher {
	return &publisher{Publisher: guard.Publisher{ID: id, Root: root, Rules: h.rules}, label: label, fileSystem: h.fileSystem}
}

func (h *Handler) configuredPublisher(ctx caddy.Context, id string, config PublisherConfig) (*publisher, error) {
	if err := CheckPublisherID(id); err != nil {
		return nil, err
	}
	root, err := site.ResolveRoot(config.Root, h.logger)
	if err != nil {
		return nil, err
	}
	p := h.newPublisher(id, scfhash.Publisher(id), root)
	if root != "" {
		p.fileSystem = h.registerFileSystem(ctx, id, func(string) string { return root })
	}
	if !reflect.ValueOf(config.Policy).IsZero() {
		p.Rules, err = h.newRules(config.Policy.Or(h.Policy))
	}
	return p, err
}

// publisherInRoot describes the publisher whose folder has that name.
func (h *Handler) publisherInRoot(id string) (label string, p *publisher) {
	label = scfhash.Publisher(id)
	p = h.newPublisher(id, label, filepath.Join(h.root, id))
	if configured := h.configured[label]; configured != nil {
		p.Rules = configured.Rules
	}
	return label, p
}

func (h *Handler) newRules(settings policy.Settings) (*guard.Rules, error) {
	if err := h.checkAncestors(settings); err != nil {
		return nil, err
	}
	return guard.NewRules(settings, policy.Options{Publisher: true}, "")
}

// findPublisher returns the publisher that host names, or nil.
func (h *Handler) findPublisher(host string) *publisher {
	label, ok := scfhash.Label(host, h.domain)
	if !ok || !scfhash.IsPublisher(label) {
		return nil
	}
	configured := h.configured[label]
	if configured != nil && configured.Root != "" {
		return configured
	}
	if h.folders != nil {
		if found, ok := h.folders.Lookup(label); ok {
			return found
		}
	}
	if configured != nil {
		return configured
	}
	if id, ok := h.Site.WidgetPublisher(label); ok {
		return h.newPublisher(id, label, "")
	}
	return nil
}
