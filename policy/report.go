package policy

import "path"

// ReportName is the last part of the path to which browsers post violations.
const ReportName = "rc-report"

// ReportPath returns where reports go, for an [Options.ReportBase].
func ReportPath(base string) string { return path.Join("/", base, ReportName) }

// addReporting uses report-uri, though report-to has replaced it: only the
// former reports at once, over plain http on localhost, and in every browser.
func (p *Policy) addReporting(base string) {
	p.reports = true
	p.csp += "; report-uri " + escapePath(ReportPath(base))
}

// Reports says whether browsers are asked to report violations.
func (p *Policy) Reports() bool { return p.reports }

// Reporting returns a policy like p that asks for reports under base.
func (p *Policy) Reporting(base string) *Policy {
	reporting := *p
	if !p.reports {
		reporting.addReporting(base)
		reporting.setFingerprint()
	}
	return &reporting
}
