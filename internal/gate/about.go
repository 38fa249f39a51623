package gate

import (
	"fmt"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// longestText cuts the fields that the format does not limit, in what is stored and shown.
const longestText = 300

func packageOf(pkg *widget.Package) approvals.Package {
	m := pkg.Manifest
	about := approvals.About{
		Name: m.Name, Version: m.Version, Kind: m.Kind, Entry: m.Entry, Description: m.Description,
		Author: fmt.Sprintf("%.*s", longestText, m.Author), Homepage: fmt.Sprintf("%.*s", longestText, m.Homepage),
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
