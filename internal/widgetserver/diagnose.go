package widgetserver

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/caddywidgets/caddy-widgets/internal/respond"
	"github.com/caddywidgets/caddy-widgets/policy"
)

// A browser does not tell a page why a frame in it stays silent. So the page asks for the
// frame's own address again with this query, whose value lists the origins around the frame.
const (
	diagnoseQuery = "widget-frame-diagnose="
	maxAncestors  = 20
)

func asksForDiagnosis(r *http.Request) bool { return strings.HasPrefix(r.URL.RawQuery, diagnoseQuery) }

// sendDiagnosis answers with what keeps a page from running, in sentences, and with the paths of its scripts.
func sendDiagnosis(w http.ResponseWriter, r *http.Request, p *policy.Policy, inPage, scripts []string) error {
	problems := []string{}
	ancestors := strings.Fields(r.URL.Query().Get(strings.TrimSuffix(diagnoseQuery, "=")))
	for _, origin := range ancestors[:min(len(ancestors), maxAncestors)] {
		if p.RefusesAncestor(origin, r.Host) {
			problems = append(problems, fmt.Sprintf("The server does not let %.300s show widgets. Add it to frame_ancestors.", origin))
		}
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	return respond.Untrusted(w, func(w http.ResponseWriter) error {
		_ = json.NewEncoder(w).Encode(map[string]any{"problems": append(problems, inPage...), "scripts": scripts}) // a client that has left is no error of ours
		return nil
	})
}
