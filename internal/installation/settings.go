package installation

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/caddyserver/caddy/v2"
	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/broker"
	"github.com/caddywidgets/caddy-widgets/internal/folder"
	"github.com/caddywidgets/caddy-widgets/internal/store"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
	"github.com/caddywidgets/caddy-widgets/policy"
	"github.com/caddywidgets/caddy-widgets/scfhash"
)

// DefaultName is that of an installation whose config gives none.
const DefaultName = "default"

const (
	defaultMaxStaleness = time.Minute
	defaultStorageQuota = 1 << 30
	leastMaxStaleness   = 100 * time.Millisecond
	maxOriginBytes      = 2048
)

// Settings are widgets.InstallationSettings, which documents them. That type is
// converted to this one, so the compiler keeps their fields the same.
type Settings struct {
	Name           string
	Root           string
	Approve        []approvals.Version
	Public         bool
	Origin         string
	OwnOrigins     bool
	FrameAncestors []string
	Permissions    map[string]string
	Secrets        []Secret
	Agents         *Agents
	Database       string
	StorageQuota   int64
	MaxStaleness   caddy.Duration
}

// Agents is the host application's endpoint for the agents that widgets may message.
type Agents struct {
	// The URL that lists them by GET, and takes messages by POST.
	URL string `json:"url"`

	// Sent to it as a bearer token. Write a placeholder such as
	// `{env.AGENTS_TOKEN}`, since the admin API shows the config. Default: none.
	Token string `json:"token,omitempty"`
}

func (a Agents) client(logger *zap.Logger) (*broker.Agents, error) {
	token, parts, err := Expand(a.Token)
	if err != nil {
		return nil, fmt.Errorf("agents: token %w", err)
	}
	if token != "" && len(parts) == 0 {
		WarnOfWrittenSecret(logger, "agents token")
	}
	return broker.NewAgents(caddy.NewReplacer().ReplaceKnown(a.URL, ""), token)
}

var wildcardOrigin = regexp.MustCompile(`^https?://\*\.[^/*]+$`)

// Normalized checks the settings, fills in defaults, and writes each in one way only.
func (s Settings) Normalized() (_ Settings, err error) {
	s.Name = cmp.Or(s.Name, DefaultName)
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
	for name, text := range s.Permissions {
		if err := widget.CheckDeclaration(widget.Permission(name), text); err != nil {
			return s, err
		}
	}
	if s.Origin, err = ParseOrigin(s.Origin); err != nil {
		return s, err
	}
	if s.OwnOrigins && !wildcardOrigin.MatchString(s.Origin) {
		return s, errors.New("own_origins needs an origin that starts with a * and has no path; write origin https://*.widgets.example, with the domain of scf_origin")
	}
	return s, cmp.Or(approvals.CheckName(s.Name), CheckSecrets(s.Secrets), CheckMaxStaleness(time.Duration(s.MaxStaleness)),
		policy.Settings{FrameAncestors: s.FrameAncestors}.Validate())
}

func (s Settings) declared() widget.Declared {
	declared := widget.Declared{}
	for name, text := range s.Permissions {
		declared[widget.Permission(name)] = text
	}
	return declared
}

// ParseDatabase reads a database setting, with its global placeholders. An empty one gives the zero location.
func ParseDatabase(setting string) (store.Location, error) {
	if setting == "" {
		return store.Location{}, nil
	}
	text, _, err := Expand(setting)
	if err != nil {
		return store.Location{}, fmt.Errorf("database %w; write a password's braces as %%7B and %%7D", err)
	}
	return store.ParseLocation(text)
}

// databaseLocation refuses a file in root, where it could be taken for a part of a package.
func (s Settings) databaseLocation() (store.Location, error) {
	location, err := ParseDatabase(s.Database)
	if _, inside := folder.Within(s.Root, location.String()); err == nil && location.IsFile() && s.Root != "" && inside {
		err = fmt.Errorf("database %s is inside root; put it where nothing is served from", location)
	}
	return location, err
}

// CheckMaxStaleness refuses a max_staleness that is too short to meet.
func CheckMaxStaleness(d time.Duration) error {
	if d < leastMaxStaleness {
		return fmt.Errorf("max_staleness %s is under %s; write a duration such as 1m", d, leastMaxStaleness)
	}
	return nil
}

// ParseOrigin returns the origin setting with no final slash.
func ParseOrigin(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	label := scfhash.Publisher("")
	_, u, err := policy.ParseURL(strings.ReplaceAll(text, "*", label))
	if err != nil || strings.ContainsAny(text, "?#") || len(text) > maxOriginBytes {
		return "", fmt.Errorf("origin %.200q is not understood; write scheme://host[:port][/path], such as https://*.widgets.example", text)
	}
	return strings.TrimRight(strings.ReplaceAll(u.String(), label, "*"), "/"), nil
}

// OriginOf returns where browsers reach a widget, or "" with no origin setting.
func (s Settings) OriginOf(id approvals.ID) string {
	return s.originAt(scfhash.Publisher(id.Publisher()))
}

func (s Settings) originAt(label string) string { return strings.ReplaceAll(s.Origin, "*", label) }

// MustEqual refuses other settings for the same name. Both must be normalized.
func (s Settings) MustEqual(other Settings) error {
	if !reflect.DeepEqual(s, other) {
		return fmt.Errorf("two widget_approval blocks give the name %q different settings; make them the same, with a snippet, or give one another name", s.Name)
	}
	return nil
}
