package policy

import "encoding/json"

// SummaryField is the header that tells a host which servers a document can
// reach, so that the host need not work that out from a Content-Security-Policy.
// It is JSON: {"network": "public"}, or {"network": [...], "resources": [...]}.
// An approved widget's also has "package", the paths at which its version is served.
const SummaryField = "Rc-Policy"

const publicSummary = `{"network":"public"}`

// closedSummary lists the other servers that a closed policy allows.
func closedSummary(network, resources []resource, packageFolders ...Location) string {
	summary := map[string][]string{"network": sourceList(network), "resources": sourceList(resources)}
	for _, folder := range packageFolders {
		summary["package"] = append(summary["package"], escapePath(folder.Path))
	}
	text, _ := json.Marshal(summary) // it is only text
	return string(text)
}

func sourceList(resources []resource) []string {
	list := make([]string, len(resources))
	for i, r := range resources {
		list[i] = r.String()
	}
	return list
}
