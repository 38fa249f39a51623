package observe

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/internal/violation"
)

const reportTimeout = 10 * time.Second

// ReceiveReport counts a violation, and logs it if the rate allows.
func (o *Observer) ReceiveReport(handler string, w http.ResponseWriter, r *http.Request) error {
	// Another site can post this type only after a preflight, which nothing here grants.
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "application/csp-report") {
		return o.Refuse(handler, w, http.StatusUnsupportedMediaType, "A report has the type application/csp-report.")
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(reportTimeout)) // or else the server's own applies
	body, err := io.ReadAll(io.LimitReader(r.Body, violation.MaxBytes+1))
	if len(body) > violation.MaxBytes {
		return o.Refuse(handler, w, http.StatusRequestEntityTooLarge, fmt.Sprintf("A report has at most %d KiB.", violation.MaxBytes>>10))
	}
	var report violation.Report
	if err == nil {
		report, err = violation.Parse(body)
	}
	if err != nil {
		return o.Refuse(handler, w, http.StatusBadRequest, fmt.Sprintf("The report cannot be read: %v.", err))
	}
	o.violations.WithLabelValues(report.Directive).Inc()
	o.reportLog.Warn(r, "a browser blocked something", zap.String("directive", report.Directive),
		zap.String("blocked", report.Blocked), zap.String("document", report.Document),
		zap.String("source", report.Source), zap.Uint32("line", report.Line))
	w.WriteHeader(http.StatusNoContent)
	return nil
}
