package widget

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// The kinds of widget.
const (
	KindSandboxed = "sandboxed" // a page in a frame with an opaque origin
	KindTrusted   = "trusted"   // a module in the host page, with full access
)

// Manifest is a checked widget.json, with its defaults filled in. Its text is the
// publisher's own, and may hold markup, control and bidi characters.
type Manifest struct {
	ManifestVersion int          `json:"manifestVersion"`
	ID              approvals.ID `json:"id"`
	Name            string       `json:"name"`
	Version         string       `json:"version"`
	Description     string       `json:"description,omitempty"`
	Author          string       `json:"author,omitempty"`
	Homepage        string       `json:"homepage,omitempty"`
	Icon            string       `json:"icon,omitempty"`
	Kind            string       `json:"kind"`
	Entry           string       `json:"entry"`
	Permissions     []Permission `json:"permissions"` // never nil, and each one once
	Contributes     Contributes  `json:"contributes"`
}

// parseManifest checks a manifest against the sorted files of its package.
func parseManifest(data []byte, files []File) (Manifest, error) {
	var m Manifest
	if err := decodeJSON(data, &m); err != nil {
		return Manifest{}, err
	}
	m.Kind = cmp.Or(m.Kind, KindSandboxed)
	err := cmp.Or(
		inField("manifestVersion", checkFormatVersion(m.ManifestVersion)),
		inField("id", checkID(m.ID)),
		inField("name", requiredText(m.Name, 60)),
		inField("version", checkSemver(m.Version)),
		inField("description", optionalText(m.Description, 300)),
		inField("homepage", checkHomepage(m.Homepage)),
		inField("icon", checkIcon(m.Icon)),
		inField("kind", oneOf(m.Kind, KindSandboxed, KindTrusted)),
		inField("entry", checkEntry(&m.Entry, files)),
	)
	if err != nil {
		return Manifest{}, err
	}
	m.Entry = cmp.Or(m.Entry, DefaultEntry(m.Kind))
	if m.Permissions, err = parsePermissions(m.Permissions); err != nil {
		return Manifest{}, err
	}
	if err := m.Contributes.complete(m.Name, m.Entry, files); err != nil {
		return Manifest{}, fmt.Errorf("contributes.%w", err)
	}
	return m, nil
}

// DefaultEntry returns the entry of a manifest that names none.
func DefaultEntry(kind string) string {
	if kind == KindTrusted {
		return "index.js"
	}
	return "index.html"
}

func checkID(id approvals.ID) error {
	_, err := approvals.ParseID(string(id))
	return err
}

func checkSemver(version string) error {
	if _, err := semver.StrictNewVersion(version); err != nil {
		return fmt.Errorf("%.80q is not a semantic version; write three numbers, such as 1.0.0 or 2.1.0-beta.1", version)
	}
	return nil
}

func checkHomepage(address string) error {
	if address == "" {
		return nil
	}
	if u, err := url.Parse(address); err != nil || u.Scheme != "https" || u.Host == "" {
		return fmt.Errorf("%.80q is not an https:// address; write one, or leave the field out", address)
	}
	return nil
}

var slug = regexp.MustCompile(`^[a-z0-9-]+$`)

// checkIcon keeps an icon to one word, since hosts put it in a class attribute.
func checkIcon(icon string) error {
	if icon != "" && !slug.MatchString(icon) {
		return fmt.Errorf("%.80q is not a Font Awesome name; write one such as note-sticky", icon)
	}
	return nil
}

// checkEntry makes an entry, if one is given, the exact path of a file.
func checkEntry(entry *string, files []File) error {
	if *entry == "" {
		return nil
	}
	path := Resolve(files, strings.TrimPrefix(*entry, "./"))
	if !contains(files, path) {
		return fmt.Errorf("the package has no file %.200q; add it, or name a file by its path from the package's top, in the same case", *entry)
	}
	*entry = path
	return nil
}

func checkObject(value json.RawMessage) error {
	if len(value) > 0 && value[0] != '{' {
		return errors.New("it is the wrong kind of value; write an object in { }")
	}
	return nil
}
