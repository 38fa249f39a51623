package gate

import (
	"sync"
	"sync/atomic"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/scfhash"
)

// Publisher returns the publisher with this label, if it has a widget here.
func (g *Gate) Publisher(label string) (id string, ok bool) {
	if id, ok := g.labels.current(g.ledger)[label]; ok || g.packages.dir == "" {
		return id, ok
	}
	return g.packages.publishers.Lookup(label)
}

// labels are those of the publishers that have had a widget approved. An upload
// alone does not count, or an API key could have certificates issued.
type labels struct {
	indexing sync.Mutex // so that a decision costs one request the work, not all that arrive meanwhile
	latest   atomic.Pointer[labelIndex]
}

type labelIndex struct {
	of         *approvals.Snapshot
	publishers map[string]string
}

// current returns the publishers by label, as last known if the approvals are stale.
func (l *labels) current(ledger *approvals.Ledger) map[string]string {
	if publishers, missed := l.known(ledger); missed == nil {
		return publishers
	}
	l.indexing.Lock()
	defer l.indexing.Unlock()
	publishers, missed := l.known(ledger)
	if missed == nil {
		return publishers
	}
	publishers, last := map[string]string{}, ""
	for _, id := range missed.IDs() {
		if id.Publisher() != last && (missed.Knows(id) || missed.Record(id).Last != nil) {
			last = id.Publisher()
			publishers[scfhash.Publisher(last)] = last
		}
	}
	l.latest.Store(&labelIndex{missed, publishers})
	return publishers
}

// known also returns the ledger's snapshot, if the index is of another.
func (l *labels) known(ledger *approvals.Ledger) (publishers map[string]string, missed *approvals.Snapshot) {
	snapshot, _ := ledger.Snapshot() // nil if stale
	switch index := l.latest.Load(); {
	case index == nil:
		return nil, snapshot
	case index.of == snapshot:
		return index.publishers, nil
	default:
		return index.publishers, snapshot
	}
}
