// Package violation reads the reports in which browsers say what a policy blocked.
//
// Anyone can post one, so a report is a hint and its text is untrusted. A true
// one names the page's address, which for a widget holds a key.
package violation

import (
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
)

// MaxBytes is the largest report. A report quotes the whole policy.
const MaxBytes = 64 << 10

const maxURLBytes = 300

// Report is one violation, fit for a log line.
type Report struct {
	Directive                 string // from a fixed list, so it may label a metric
	Blocked, Document, Source string
	Line                      uint32
}

var directives = []string{
	"base-uri", "connect-src", "default-src", "font-src", "form-action", "frame-ancestors", "frame-src", "img-src",
	"manifest-src", "media-src", "object-src", "script-src", "script-src-attr", "script-src-elem",
	"style-src", "style-src-attr", "style-src-elem", "worker-src",
}

// Parse reads the body of an application/csp-report request.
func Parse(body []byte) (Report, error) {
	var sent struct {
		Report *struct {
			Effective string `json:"effective-directive"`
			Violated  string `json:"violated-directive"`
			Blocked   string `json:"blocked-uri"`
			Document  string `json:"document-uri"`
			Source    string `json:"source-file"`
			Line      uint32 `json:"line-number"`
		} `json:"csp-report"`
	}
	if json.Unmarshal(body, &sent) != nil || sent.Report == nil {
		return Report{}, errors.New(`it is not JSON of the form {"csp-report": {...}}`)
	}
	r := sent.Report
	directive, _, _ := strings.Cut(cmp.Or(r.Effective, r.Violated), " ")
	if !slices.Contains(directives, directive) {
		directive = "other"
	}
	return Report{directive, redact(r.Blocked), redact(r.Document), redact(r.Source), r.Line}, nil
}

// A widget's address has its key after its hash. It may be escaped inside another URL.
var addressKey = regexp.MustCompile(`(?i)([0-9a-f]{64}(?:/|%(?:25)*2f))[0-9a-f]{32,}`)

// redact leaves out of a URL what may be secret, and what could steer a terminal.
func redact(url string) string {
	if end := strings.IndexAny(url, "?#"); end >= 0 {
		url = url[:end]
	}
	url = strings.Map(func(r rune) rune {
		if r <= ' ' || r > '~' { // browsers escape these
			return '_'
		}
		return r
	}, url)
	url = addressKey.ReplaceAllString(url, "${1}[key]")
	return url[:min(len(url), maxURLBytes)]
}
