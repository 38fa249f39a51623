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

// ErrDeadToken is the answer to a token that is forged or expired, or whose widget has stopped or whose user has been erased since.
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
	Hash    approvals.Hash   `json:"hash"`

	// OwnOrigin says that URL is an origin of this widget and user alone, which the frame may keep.
	OwnOrigin bool `json:"own_origin,omitempty"`

	// Installation is equal for sessions that one request can watch together.
	Installation string `json:"installation"`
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
	manifest, err := g.manifestOf(ctx, s, s.approved)
	if g.copyWasDeleted(ctx, s.snapshot, err) {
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
		Token:   claims{id, s.approved.Hash, user, s.snapshot.Seq(), expires}.token(s.snapshot),
		Expires: expires,
		User:    user,
		Path:    addressOf(s.approved.Version, s.snapshot).Base(),
		CallURL: g.origin(id) + CallPath,
		Widget:  manifest,
		Hash:    s.approved.Hash,

		Installation: s.snapshot.Sign("installation-v1"),
	}
	origin := g.origin(id)
	if g.OwnOrigin != nil && manifest.Kind != widget.KindTrusted { // a trusted widget has the host's origin
		origin, session.Path, session.OwnOrigin = g.OwnOrigin(ownLabel(id, user, s.snapshot)), "/", true
	}
	if origin != "" {
		session.URL = origin + session.Path
	}
	return session, nil
}

// manifestOf returns the manifest of one of a widget's present packages.
func (g *Gate) manifestOf(ctx context.Context, s status, p *approvals.Package) (*widget.Manifest, error) {
	if s.found != nil {
		return &s.found.pkg.Manifest, nil
	}
	return g.manifests.Get(ctx, p.Hash, loader(func(ctx context.Context, _ approvals.Hash) (*widget.Manifest, error) {
		files, err := g.storedFiles(ctx, p)
		if err != nil {
			return nil, err
		}
		manifest, err := g.readStored(ctx, p, widget.ManifestName)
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
	Session     approvals.Session
	Permissions []string

	// KeyChanged says that it gets no secret and no identity.
	KeyChanged bool

	isOutdated bool
}

// Authenticate checks a token, and that its widget is still approved. A folder
// is looked at anew unless that was done less than maxAge ago.
func (g *Gate) Authenticate(ctx context.Context, token string, maxAge time.Duration) (Caller, error) {
	snapshot, err := g.ledger.Snapshot()
	if err != nil {
		return Caller{}, err
	}
	c, ok := readToken(token, snapshot)
	if !ok || c.hasExpired() {
		return Caller{}, ErrDeadToken
	}
	return g.admit(ctx, c, snapshot, maxAge)
}

func (g *Gate) admit(ctx context.Context, c claims, snapshot *approvals.Snapshot, maxAge time.Duration) (_ Caller, err error) {
	if c.seq > snapshot.Seq() { // the node that opened the session knew more
		if err := g.ledger.Sync(ctx); err != nil {
			return Caller{}, err
		}
		if snapshot, err = g.ledger.Snapshot(); err != nil {
			return Caller{}, err
		}
	}
	session, ok := snapshot.CheckSession(c.id, c.hash, c.user, c.seq, c.issuedBy())
	// A session from beyond the last decision was opened before a restore.
	if !ok || c.seq > snapshot.Seq() || !mayRun(c.id, c.hash, snapshot) {
		return Caller{}, ErrDeadToken
	}

	p, isReplaced := g.packageWith(c.id, c.hash, snapshot, maxAge)
	if p == nil || widget.CheckDeclared(g.Declared, p.About.Permissions) != nil {
		return Caller{}, ErrDeadToken
	}
	return Caller{
		ID: c.id, Generation: snapshot.Generation(c.id), User: c.user, Session: session,
		Permissions: p.About.Permissions, KeyChanged: keyChanged(p.Version, snapshot), isOutdated: isReplaced,
	}, nil
}

// packageWith is uploadWith for a widget that may be a folder. A version that has left
// its folder finishes only if it is still approved, and so is what took its place.
func (g *Gate) packageWith(id approvals.ID, hash approvals.Hash, snapshot *approvals.Snapshot, maxAge time.Duration) (p *approvals.Package, isReplaced bool) {
	if !g.inFolder(id, snapshot) {
		return uploadWith(id, hash, snapshot)
	}
	pkgDir := g.packages.dirOf(id)
	found := pkgDir.scanAfter(time.Now().Add(-maxAge))
	if pkgDir.judge(found, snapshot) != approvals.Approved {
		return nil, false
	}
	if ran, ok := pkgDir.ran.Load(hash); ok && snapshot.Approves(ran.(*approvals.Package).Version) {
		return ran.(*approvals.Package), found.version.Hash != hash
	}
	return nil, false
}
