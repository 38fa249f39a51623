package gate

import (
	"context"
	"crypto/hmac"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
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

// A token is these fields, then their signature, with tildes between:
// id, hash, the user in base64url, the log entry it was opened after, and when it expires.
const (
	tokenPurpose  = "widget-session-v1"
	tokenFields   = 5
	maxTokenBytes = 1024
)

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
	if err != nil {
		return nil, err
	}
	if err := g.ledger.NoteSession(ctx, s.approved.Version); err != nil {
		return nil, err
	}

	expires := time.Now().Add(approvals.MaxSession).UTC().Truncate(time.Second)
	claims := fmt.Sprintf("%s~%s~%s~%d~%d", id, s.approved.Hash, base64.RawURLEncoding.EncodeToString([]byte(user)), s.snapshot.Seq(), expires.Unix())
	session := &Session{
		Token:   claims + "~" + s.snapshot.Sign(tokenPurpose, claims),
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
		opened, err := g.open(ctx, s.approved)
		if err != nil {
			return nil, err
		}
		return new(opened.manifest), nil
	}))
}

// Caller is a widget that may run at this moment, and for whom.
type Caller struct {
	ID          approvals.ID
	Life        uint64
	User        string
	Permissions []string
}

// Authenticate checks a token, and that its widget is still approved. A folder
// is looked at anew unless that was done less than patience ago.
func (g *Gate) Authenticate(ctx context.Context, token string, patience time.Duration) (Caller, error) {
	snapshot, err := g.ledger.Snapshot()
	if err != nil {
		return Caller{}, err
	}
	c, ok := readToken(token, snapshot)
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
	if !snapshot.Covers(c.id, c.hash) || snapshot.Record(c.id).Disabled || snapshot.Interrupted(c.id, c.hash, c.seq) {
		return Caller{}, ErrDeadToken
	}

	caller := Caller{ID: c.id, Life: snapshot.Life(c.id), User: c.user}
	if !g.inFolder(c.id, snapshot) {
		upload, _ := snapshot.Uploads(c.id)
		if upload == nil || upload.Hash != c.hash {
			return Caller{}, ErrDeadToken
		}
		caller.Permissions = upload.About.Permissions
		return caller, nil
	}
	slot := g.shelf.slot(c.id)
	found := slot.since(time.Now().Add(-patience))
	if slot.judge(found, snapshot) != approvals.Approved || found.version.Hash != c.hash {
		return Caller{}, ErrDeadToken
	}
	for _, permission := range found.pkg.Manifest.Permissions {
		caller.Permissions = append(caller.Permissions, string(permission))
	}
	return caller, nil
}

type claims struct {
	id   approvals.ID
	hash approvals.Hash
	user string
	seq  uint64
}

// readToken parses nothing that it has not found signed.
func readToken(token string, snapshot *approvals.Snapshot) (claims, bool) {
	end := strings.LastIndexByte(token, '~')
	if end < 0 || len(token) > maxTokenBytes || !hmac.Equal([]byte(token[end+1:]), []byte(snapshot.Sign(tokenPurpose, token[:end]))) {
		return claims{}, false
	}
	fields := strings.Split(token[:end], "~")
	if len(fields) != tokenFields {
		return claims{}, false
	}
	user, userErr := base64.RawURLEncoding.DecodeString(fields[2])
	seq, seqErr := strconv.ParseUint(fields[3], 10, 64)
	expires, expiresErr := strconv.ParseInt(fields[4], 10, 64)
	return claims{approvals.ID(fields[0]), approvals.Hash(fields[1]), string(user), seq},
		errors.Join(userErr, seqErr, expiresErr) == nil && time.Now().Unix() < expires
}
