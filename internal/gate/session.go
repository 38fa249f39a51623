package gate

import (
	"context"
	"errors"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// MaxUserBytes is the longest id that a host can give a user.
const MaxUserBytes = 256

// CallPath is where a host page makes a widget's calls.
const CallPath = "/_widgets/call"

// ErrDeadToken is the answer to a token that is forged or expired, or whose widget has stopped since.
var ErrDeadToken = errors.New("the session has ended, or its widget is no longer approved; open a new one")

// Session lets a host page run one version of a widget for one user.
type Session struct {
	Token   string           `json:"token"`
	Expires time.Time        `json:"expires"`
	User    string           `json:"user"` // so that a page can tell which frames share storage
	Path    string           `json:"path"`
	URL     string           `json:"url,omitempty"`
	CallURL string           `json:"call_url"`
	Widget  *widget.Manifest `json:"widget"`
}

// OpenSession returns a session of the version of a widget that runs now.
func (g *Gate) OpenSession(ctx context.Context, id approvals.ID, user string) (*Session, error) {
	s, err := g.current(ctx, id)
	if err != nil {
		return nil, err
	}
	if s.approved == nil || s.state != approvals.Approved {
		return nil, approvals.Refusal(approvals.ErrConflict, "%s is not running: its state is %s; have an approver look at it", id, s.state)
	}
	manifest, err := g.manifestOf(ctx, s)
	if g.overtaken(ctx, s.snapshot, err) {
		return g.OpenSession(ctx, id, user)
	} else if err != nil {
		return nil, err
	}
	if s.snapshot.Configures(s.approved.Version) {
		if err := g.store.NoteSession(ctx, s.approved.Version); err != nil {
			return nil, err
		}
	}

	expires := time.Now().Add(approvals.MaxSession).UTC().Truncate(time.Second)
	session := &Session{
		Token:   claims{id, s.approved.Hash, user, s.snapshot.Seq()}.token(s.snapshot, expires),
		Expires: expires,
		User:    user,
		Path:    addressOf(s.approved.Version, s.snapshot).Base(),
		CallURL: g.origin(id) + CallPath,
		Widget:  manifest,
	}
	if origin := g.origin(id); origin != "" {
		session.URL = origin + session.Path
	}
	return session, nil
}

func (g *Gate) manifestOf(ctx context.Context, s status) (*widget.Manifest, error) {
	if s.found != nil {
		return &s.found.pkg.Manifest, nil
	}
	return g.manifests.Get(ctx, s.approved.Hash, loader(func(ctx context.Context, _ approvals.Hash) (*widget.Manifest, error) {
		files, err := g.storedFiles(ctx, s.approved)
		if err != nil {
			return nil, err
		}
		manifest, err := g.readStored(ctx, s.approved, widget.ManifestName)
		if err != nil {
			return nil, err
		}
		pkg, err := widget.Verify(files, manifest, nil)
		if err != nil {
			return nil, err
		}
		return new(pkg.Manifest), nil
	}))
}

// Caller is a widget that may run at this moment, and for whom.
type Caller struct {
	ID          approvals.ID
	Generation  uint64
	User        string
	Permissions []string
}

// Authenticate checks a token, and that its widget is still approved. A folder
// is looked at anew unless that was done less than maxAge ago.
func (g *Gate) Authenticate(ctx context.Context, token string, maxAge time.Duration) (Caller, error) {
	snapshot, err := g.ledger.Snapshot()
	if err != nil {
		return Caller{}, err
	}
	c, issuedBy, ok := readToken(token, snapshot)
	if !ok {
		return Caller{}, ErrDeadToken
	}
	if c.seq > snapshot.Seq() { // the node that opened the session knew more
		if err := g.ledger.Sync(ctx); err != nil {
			return Caller{}, err
		}
		if snapshot, err = g.ledger.Snapshot(); err != nil {
			return Caller{}, err
		}
	}
	// A session from beyond the last decision was opened before a restore.
	if c.seq > snapshot.Seq() || !snapshot.Covers(c.id, c.hash) || snapshot.Record(c.id).Disabled ||
		snapshot.Interrupted(c.id, c.hash, c.seq) || snapshot.InterruptedAfter(c.id, c.hash, issuedBy) {
		return Caller{}, ErrDeadToken
	}

	caller := Caller{ID: c.id, Generation: snapshot.Generation(c.id), User: c.user}
	if !g.inFolder(c.id, snapshot) {
		upload, _ := snapshot.Uploads(c.id)
		if upload == nil || upload.Hash != c.hash || widget.CheckDeclared(g.Declared, upload.About.Permissions) != nil {
			return Caller{}, ErrDeadToken
		}
		caller.Permissions = upload.About.Permissions
		return caller, nil
	}
	slot := g.packages.slot(c.id)
	found := slot.since(time.Now().Add(-maxAge))
	if slot.judge(found, snapshot) != approvals.Approved || found.version.Hash != c.hash || widget.CheckDeclared(g.Declared, found.pkg.Manifest.Permissions) != nil {
		return Caller{}, ErrDeadToken
	}
	for _, permission := range found.pkg.Manifest.Permissions {
		caller.Permissions = append(caller.Permissions, string(permission))
	}
	return caller, nil
}
