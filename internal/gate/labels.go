package gate

import (
	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/scfhash"
)

// Publisher returns the publisher with this label, if it has a widget here.
func (g *Gate) Publisher(label string) (id string, ok bool) {
	if id, ok := g.labelIndex().publishers[label]; ok || g.packages.dir == "" {
		return id, ok
	}
	return g.packages.publishers.Lookup(label)
}

// labelIndex knows the hostname labels of the widgets that have been approved. An
// upload alone does not count, or an API key could have certificates issued.
type labelIndex struct {
	of         *approvals.Snapshot
	publishers map[string]string
	widgets    map[widgetTag]approvals.ID
}

// labelIndex returns the index of the latest snapshot, or the last one known if the approvals are stale.
func (g *Gate) labelIndex() *labelIndex {
	if index, missed := g.knownLabels(); missed == nil {
		return index
	}
	g.indexing.Lock() // so that a decision costs one request the work, not all that arrive meanwhile
	defer g.indexing.Unlock()
	index, missed := g.knownLabels()
	if missed == nil {
		return index
	}
	index = &labelIndex{missed, map[string]string{}, map[widgetTag]approvals.ID{}}
	lastPublisher := ""
	for _, id := range missed.IDs() {
		if !missed.Knows(id) && missed.Record(id).Last == nil {
			continue
		}
		if id.Publisher() != lastPublisher {
			lastPublisher = id.Publisher()
			index.publishers[scfhash.Publisher(lastPublisher)] = lastPublisher
		}
		if g.OwnOrigin != nil {
			index.widgets[tagOf(id, missed)] = id
		}
	}
	g.labels.Store(index)
	return index
}

// knownLabels also returns the ledger's snapshot, if the index is of another.
func (g *Gate) knownLabels() (index *labelIndex, missed *approvals.Snapshot) {
	snapshot, _ := g.ledger.Snapshot() // nil if stale
	if index = g.labels.Load(); index.of == snapshot {
		return index, nil
	}
	return index, snapshot
}
