package gate

import (
	"cmp"
	"context"
	"slices"

	"github.com/maypok86/otter/v2"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/preload"
	"github.com/caddywidgets/caddy-widgets/internal/scripts"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// maxCheckedPages bounds the work for a manifest whose panes each have a page.
const maxCheckedPages = 8

// pageOf is one page of a version or, with no name, all that its manifest names.
type pageOf struct {
	hash approvals.Hash
	name string
}

func newProblemCache() *otter.Cache[pageOf, []string] {
	return otter.Must(&otter.Options[pageOf, []string]{MaximumSize: 1024, Logger: &otter.NoopLogger{}})
}

// ProblemsOf says what will not load in the pages that a manifest names. Read is asked only for one of the files.
func ProblemsOf(m *widget.Manifest, files []widget.File, read func(path string) ([]byte, error), hasOwnOrigin bool) ([]string, error) {
	if m.Kind == widget.KindTrusted { // it has no pages
		return nil, nil
	}
	pages := []string{m.Entry}
	for _, pane := range m.Contributes.Panes {
		if !slices.Contains(pages, pane.Entry) && len(pages) < maxCheckedPages {
			pages = append(pages, pane.Entry)
		}
	}
	return checkPages(pages, hasOwnOrigin, false, func(name string) (*preload.File, error) {
		file, ok := widget.Find(files, widget.Resolve(files, name))
		if !ok || file.IsKey || widget.PrivateIn(name) != "" { // the gate would not send it
			return nil, nil //nolint:nilnil // there is none
		}
		content, err := read(file.Path)
		if err != nil {
			return nil, err
		}
		contentType := filecache.TypeOf(name)
		if filecache.IsPage(name) {
			if page, err := filecache.NewBody(name, content, nil); err == nil {
				contentType = page.ContentType // with its encoding
			}
		}
		return preload.Parse(contentType, content), nil
	})
}

// checkPages fails if a file cannot be read, so that it is not taken for a missing one.
func checkPages(pages []string, hasOwnOrigin, onlyScripts bool, open func(name string) (*preload.File, error)) (texts []string, failure error) {
	p := preload.Package{
		HasOwnOrigin: hasOwnOrigin,
		BuiltIn: func(path string) *preload.File {
			if file := scripts.ForWidgetAt(path); file != "" {
				return preload.Parse(filecache.TypeOf(string(file)), nil)
			}
			return nil
		},
		Open: func(name string) *preload.File {
			file, err := open(name)
			failure = cmp.Or(failure, err)
			return file
		},
	}
	for _, page := range pages {
		for _, problem := range p.Check(page) {
			if (problem.StopsScripts || !onlyScripts) && !slices.Contains(texts, problem.Text) && len(texts) < preload.MaxProblems {
				texts = append(texts, problem.Text)
			}
		}
	}
	if failure != nil {
		return nil, failure
	}
	return texts, nil
}

// ScriptProblems says what keeps the scripts of a page from running, in the version at an address that the gate has accepted.
func (g *Gate) ScriptProblems(ctx context.Context, version Address, page string) []string {
	problems, _ := g.problems.Get(ctx, pageOf{version.Hash, page}, loader(func(ctx context.Context, _ pageOf) ([]string, error) {
		return checkPages([]string{page}, g.OwnOrigin != nil, true, func(name string) (*preload.File, error) { return g.Parsed(ctx, version, name) })
	}))
	return problems // none, if the files cannot be read now
}

// withProblems adds them to a report. That reads packages, so a list of widgets goes without.
func (g *Gate) withProblems(w Widget, s status) Widget {
	for _, v := range []*Version{w.Running, w.Stopped, w.Waiting, w.Declined} {
		for _, p := range []*approvals.Package{s.approved, s.unapproved} {
			if v != nil && p != nil && v.Hash == p.Hash {
				v.Problems, _ = g.problems.Get(context.Background(), pageOf{hash: p.Hash}, loader(func(ctx context.Context, _ pageOf) ([]string, error) {
					return g.problemsOf(ctx, s, p)
				})) // a package that cannot be read shows that in its diff
			}
		}
	}
	return w
}

func (g *Gate) problemsOf(ctx context.Context, s status, p *approvals.Package) ([]string, error) {
	files, err := g.treeOf(ctx, s, p)
	if err != nil {
		return nil, err
	}
	manifest, err := g.manifestOf(ctx, s, p)
	if err != nil {
		return nil, err
	}
	return ProblemsOf(manifest, files.files, files.read, g.OwnOrigin != nil)
}
