package widgets

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/caddyserver/caddy/v2"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/cli"
	"github.com/caddywidgets/caddy-widgets/internal/folder"
	"github.com/caddywidgets/caddy-widgets/internal/store"
	"github.com/caddywidgets/caddy-widgets/policy"
	"github.com/caddywidgets/caddy-widgets/scfhash"
)

const (
	defaultInstallation = "default"
	defaultMaxStaleness = time.Minute
	defaultStorageQuota = 1 << 30
	leastMaxStaleness   = 100 * time.Millisecond
)

// InstallationSettings must be the same in every handler that has one name.
type InstallationSettings struct {
	// With the database, or else Caddy's storage, the name makes an installation. Default: `default`.
	Name string `json:"name,omitempty"`

	// The folder of packages, each in a folder named for its id. It is only
	// ever read. Default: none, which leaves the console's uploads.
	Root string `json:"root,omitempty"`

	// The versions that may run. `caddy widgets hash` prints one.
	Approve []approvals.Version `json:"approve,omitempty"`

	// Answer `/<id>/` with a redirect to the running version. Anyone can then
	// learn its address. Default: false.
	Public bool `json:"public,omitempty"`

	// Where browsers reach this handler, for absolute links. A `*` stands for
	// the publisher's label. Default: none.
	Origin string `json:"origin,omitempty"`

	// Who may frame a widget: `["any"]`, `["none"]`, or a list of origins and
	// `'self'`. Default: as in scf_origin or remote_components, or else any.
	FrameAncestors []string `json:"frame_ancestors,omitempty"`

	// Where widgets with the agents permissions find them. Default: nowhere.
	Agents *Agents `json:"agents,omitempty"`

	// Where decisions, uploads and widgets' data are kept: a `postgres://` URL,
	// which several nodes can share, or the path of a SQLite file. Write a
	// password as a placeholder such as `{env.DATABASE_URL}`, since the admin API
	// shows the config. Default: with a console, a SQLite file in Caddy's file storage.
	Database string `json:"database,omitempty"`

	// How many bytes one widget may store for all its users, counting what the
	// database adds to each key. Default: 1 GiB.
	StorageQuota int64 `json:"storage_quota,omitempty"`

	// How long widgets are still served while the database cannot be read. Default: 1m.
	MaxStaleness caddy.Duration `json:"max_staleness,omitempty"`
}

// Agents is the host application's endpoint for the agents that widgets may message.
type Agents struct {
	// The URL that lists them by GET, and takes messages by POST.
	URL string `json:"url"`

	// Sent to it as a bearer token. Write a placeholder such as
	// `{env.AGENTS_TOKEN}`, since the admin API shows the config. Default: none.
	Token string `json:"token,omitempty"`
}

// normalized checks the settings, fills in defaults, and writes each in one way only.
func (s InstallationSettings) normalized() (_ InstallationSettings, err error) {
	s.Name = cmp.Or(s.Name, defaultInstallation)
	s.MaxStaleness = cmp.Or(s.MaxStaleness, caddy.Duration(defaultMaxStaleness))
	s.StorageQuota = cmp.Or(s.StorageQuota, defaultStorageQuota)
	if s.StorageQuota < 0 {
		return s, fmt.Errorf("storage_quota %d is negative; write a number of bytes", s.StorageQuota)
	}
	s.Approve = slices.Clone(s.Approve)
	for i, v := range s.Approve {
		if s.Approve[i], err = approvals.ParseVersion(string(v.ID), string(v.Hash), string(v.Fingerprint)); err != nil {
			return s, fmt.Errorf("approve: %w", err)
		}
	}
	slices.SortFunc(s.Approve, func(a, b approvals.Version) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Hash, b.Hash), cmp.Compare(a.Fingerprint, b.Fingerprint))
	})
	if s.Origin, err = parseLinkOrigin(s.Origin); err != nil {
		return s, err
	}
	return s, cmp.Or(approvals.CheckName(s.Name), checkMaxStaleness(time.Duration(s.MaxStaleness)),
		policy.Settings{FrameAncestors: s.FrameAncestors}.Validate())
}

// databaseLocation refuses a file in root, where it could be taken for a part of a package.
func (s InstallationSettings) databaseLocation() (store.Location, error) {
	location, err := cli.ParseDatabase(s.Database)
	if _, inside := folder.Within(s.Root, location.String()); err == nil && location.IsFile() && s.Root != "" && inside {
		err = fmt.Errorf("database %s is inside root; put it where nothing is served from", location)
	}
	return location, err
}

func checkMaxStaleness(d time.Duration) error {
	if d < leastMaxStaleness {
		return fmt.Errorf("max_staleness %s is under %s; write a duration such as 1m", d, leastMaxStaleness)
	}
	return nil
}

// parseLinkOrigin returns the origin setting with no final slash.
func parseLinkOrigin(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	label := scfhash.Publisher("")
	_, u, err := policy.ParseURL(strings.ReplaceAll(text, "*", label))
	if err != nil || strings.ContainsAny(text, "?#") || len(text) > maxURLBytes {
		return "", fmt.Errorf("origin %.200q is not understood; write scheme://host[:port][/path], such as https://*.widgets.example", text)
	}
	return strings.TrimRight(strings.ReplaceAll(u.String(), label, "*"), "/"), nil
}

func (s InstallationSettings) originOf(id approvals.ID) string {
	return strings.ReplaceAll(s.Origin, "*", scfhash.Publisher(id.Publisher()))
}

func (s InstallationSettings) mustEqual(other InstallationSettings) error {
	if !reflect.DeepEqual(s, other) {
		return fmt.Errorf("two widget_approval blocks give the name %q different settings; make them the same, with a snippet, or give one another name", s.Name)
	}
	return nil
}
