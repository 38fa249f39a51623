package gate

import (
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// maxTextLength cuts the fields that the format does not limit, in what is stored and shown.
const maxTextLength = 300

func packageOf(pkg *widget.Package) approvals.Package {
	m := pkg.Manifest
	about := approvals.About{
		Name: m.Name, Version: m.Version, Kind: m.Kind, Entry: m.Entry, Description: m.Description,
		Author: fmt.Sprintf("%.*s", maxTextLength, m.Author), Homepage: fmt.Sprintf("%.*s", maxTextLength, m.Homepage),
		Files: len(pkg.Files),
	}
	for _, permission := range m.Permissions {
		about.Permissions = append(about.Permissions, string(permission))
	}
	for _, command := range m.Contributes.Commands {
		about.Commands = append(about.Commands, command.Title)
	}
	for _, item := range m.Contributes.StatusItems {
		about.StatusItems = append(about.StatusItems, item.Text)
	}
	for _, file := range pkg.Files {
		about.Bytes += file.Size
	}
	return approvals.Package{Version: pkg.Version(), About: about}
}

func (g *Gate) describe(p *approvals.Package, snapshot *approvals.Snapshot) *Version {
	if p == nil {
		return nil
	}
	a := p.About
	v := &Version{
		Name: a.Name, Version: a.Version, Kind: a.Kind, Hash: p.Hash,
		Permissions: Permissions(g.Declared, a.Permissions),
		Signature:   Signature{State: snapshot.Signature(p.Version), Fingerprint: p.Fingerprint},
		Description: a.Description, Author: a.Author, Homepage: a.Homepage,
		Commands: a.Commands, StatusItems: a.StatusItems, Files: a.Files, Bytes: a.Bytes, Reason: p.Reason,
	}
	if a.Kind == widget.KindTrusted {
		v.Warnings = append(v.Warnings, "This widget gets full access. It runs as part of the host page, with no sandbox, and can do all that the signed-in user can.")
	}
	if v.Signature.State == approvals.KeyChanged {
		v.Signature.Remembered = snapshot.Remembered(p.ID.Publisher())
		v.Signature.Replaceable = p.Fingerprint != "" && snapshot.Pinned(p.ID.Publisher()) != ""
		v.Warnings = append(v.Warnings, "This version is not signed by the key that is remembered for "+p.ID.Publisher()+", so someone else may have made it. Approving it does not by itself change the remembered key.")
	}
	if !snapshot.Approves(p.Version) {
		v.InPlaceOf, v.LowerThan = p.InPlaceOf, higherVersion(p, snapshot)
	}
	if v.LowerThan != "" {
		v.Warnings = append(v.Warnings, "This is a downgrade. Version "+a.Version+" is lower than "+v.LowerThan+", whose place it takes, so it may bring back faults that were mended.")
	}
	if slices.Contains(a.Permissions, string(widget.AgentsSend)) {
		v.Warnings = append(v.Warnings, "This widget can send messages to agents, and agents act on what they are told. Approve it only if you trust its publisher.")
	}
	v.Warnings = append(v.Warnings, g.credentialWarnings(p, snapshot)...)
	return v
}

// higherVersion returns the number of a version whose place p takes, if that is higher than p's own.
func higherVersion(p *approvals.Package, snapshot *approvals.Snapshot) string {
	others := []string{p.InPlaceOf}
	for _, approved := range approvedIn(snapshot, p.ID) {
		if approved != nil {
			others = append(others, approved.About.Version)
		}
	}
	highest, err := semver.NewVersion(p.About.Version)
	if err != nil {
		return ""
	}
	var number string
	for _, text := range others {
		if other, err := semver.NewVersion(text); err == nil && other.GreaterThan(highest) {
			highest, number = other, text
		}
	}
	return number
}

// Permissions puts each permission into words. The result is never nil.
func Permissions[S ~string](declared widget.Declared, names []S) []Permission {
	permissions := make([]Permission, len(names))
	for i, name := range names {
		permissions[i] = Permission{string(name), declared.Text(widget.Permission(name))}
	}
	return permissions
}

// keyChanged reports a version that may be someone else's under its publisher's name.
// Secrets and identities go by the id, so such a version gets neither. An approve
// line is the word of the operator, whose secrets they are.
func keyChanged(v approvals.Version, snapshot *approvals.Snapshot) bool {
	return snapshot.Signature(v) == approvals.KeyChanged && !snapshot.Configures(v)
}

// credentialWarnings tell an approver of each secret that a package can use.
func (g *Gate) credentialWarnings(p *approvals.Package, snapshot *approvals.Snapshot) (warnings []string) {
	for _, s := range g.Secrets[p.ID] {
		if s.IsGranted(p.About.Permissions) {
			warnings = append(warnings, fmt.Sprintf("This widget will use a secret of this server, in the %s header of its requests to %s. It cannot read the secret, but can do there all that the secret allows.", s.Header, s.Origin))
		}
	}
	if (len(warnings) > 0 || slices.Contains(p.About.Permissions, string(widget.Identity))) && keyChanged(p.Version, snapshot) {
		warnings = append(warnings, "Its requests with a secret or an identity are refused while another key is remembered for "+p.ID.Publisher()+".")
	}
	return warnings
}
