package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/compare"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

const maxChangesNamed = 10

// explainChange says how found differs from what was approved.
func explainChange(found, lastRun *scan, snapshot *approvals.Snapshot) string {
	id := found.version.ID
	if snapshot.Covers(id, found.version.Hash) {
		signer := "no key"
		if found.version.Fingerprint != "" {
			signer = "the key " + string(found.version.Fingerprint)
		}
		return fmt.Sprintf("the files are the approved ones, but %s signs them now; restore %s, or approve the new signer", signer, widget.SignatureName)
	}

	// An approval holds only a hash. The files behind it are known if they ran
	// in this process, or if all that has been added is litter.
	cause := "the files do not have the approved hash"
	if lastRun != nil && snapshot.Covers(id, lastRun.version.Hash) {
		cause = differences(lastRun.listing, found.listing)
	} else if tidy := withoutLitter(found, snapshot); tidy != nil {
		cause = differences(tidy, found.listing)
	}
	if found.badSignature {
		return fmt.Sprintf("%s, so %s no longer holds; restore the approved files, or have the new ones signed", cause, widget.SignatureName)
	}
	return cause + "; restore the approved files, or approve the new hash"
}

func withoutLitter(found *scan, snapshot *approvals.Snapshot) []widget.File {
	tidy := slices.DeleteFunc(slices.Clone(found.listing), func(f widget.File) bool { return widget.LitterIn(f.Path) != "" })
	if !snapshot.Covers(found.version.ID, widget.ContentHash(tidy)) {
		return nil
	}
	return tidy
}

func differences(before, after []widget.File) string {
	var changes []string
	for _, change := range compare.ChangedFiles(comparedFiles(before), comparedFiles(after)) {
		changes = append(changes, fmt.Sprintf("%q was %s", change.Path, change.Status))
	}
	if more := len(changes) - maxChangesNamed; more > 0 {
		changes = append(changes[:maxChangesNamed], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(changes, ", ")
}
