package policy

import "encoding/json"

// SummaryField is the header that tells a host which servers a document can
// reach, so that the host need not work that out from a Content-Security-Policy.
// It is JSON: {"network": "public"}, or {"network": [...], "resources": [...]}.
const SummaryField = "Rc-Policy"

const publicSummary = `{"network":"public"}`

// closedSummary lists the other servers that a closed policy allows.
func closedSummary(network, resources []resource) string {
	text, _ := json.Marshal(map[string][]string{"network": sourceList(network), "resources": sourceList(resources)}) // it is only text
	return string(text)
}

func sourceList(resources []resource) []string {
	list := make([]string, len(resources))
	for i, r := range resources {
		list[i] = r.String()
	}
	return list
}
