package console

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

const (
	defaultAuditPage = 50
	maxAuditPage     = 500

	// exportPage is how many entries an export holds at a time. It holds no connection to the database between them.
	exportPage = 2000
)

// auditSearch is what a caller asks of the audit trail.
type auditSearch struct {
	approvals.AuditQuery
	limit    uint64 // 0 if it was not given
	isExport bool
}

// auditParameters read each parameter that there is.
var auditParameters = map[string]func(s *auditSearch, text string) error{
	"id": func(s *auditSearch, text string) (err error) {
		s.ID, err = approvals.ParseID(strings.ToLower(text))
		return err
	},
	"who": func(s *auditSearch, text string) error {
		s.Who = text
		return nil
	},
	"action": func(s *auditSearch, text string) error {
		s.Action = approvals.Action(strings.ToLower(text))
		if !slices.Contains(approvals.Actions(), s.Action) {
			return fmt.Errorf("%.40q is not an action; write one of %s", text, approvals.Actions())
		}
		return nil
	},
	"since": func(s *auditSearch, text string) (err error) {
		s.Since, _, err = parsePeriod(text)
		return err
	},
	"until": func(s *auditSearch, text string) (err error) {
		_, s.Until, err = parsePeriod(text)
		return err
	},
	"before": func(s *auditSearch, text string) (err error) {
		s.Before, err = parseNumber(text, 1<<53)
		return err
	},
	"limit": func(s *auditSearch, text string) (err error) {
		s.limit, err = parseNumber(text, maxAuditPage)
		return err
	},
	"format": func(s *auditSearch, text string) error {
		if text != "jsonl" {
			return fmt.Errorf("%.40q is not a format; write jsonl, or leave it out", text)
		}
		s.isExport = true
		return nil
	},
}

// parseAuditSearch refuses all that it does not understand, since to ignore a
// filter would pass off the whole trail as its result. An empty value is no filter.
func parseAuditSearch(rawQuery string) (s auditSearch, err error) {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return s, fmt.Errorf("cannot read the query: %.200s; percent-encode its values", err.Error())
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		read, text := auditParameters[name], strings.TrimSpace(query.Get(name))
		switch {
		case read == nil:
			return s, fmt.Errorf("%.40q is not a parameter of the audit trail; it takes %s", name, strings.Join(slices.Sorted(maps.Keys(auditParameters)), ", "))
		case len(query[name]) > 1:
			return s, fmt.Errorf("%s is given %d times; give it once", name, len(query[name]))
		case text == "":
			continue
		}
		if err := read(&s, text); err != nil {
			return s, fmt.Errorf("%s: %w", name, err)
		}
	}
	switch {
	case !s.Until.IsZero() && s.Until.Before(s.Since):
		return s, errors.New("the period ends before it begins; swap since and until")
	case s.isExport && s.limit != 0:
		return s, errors.New("an export has every entry that matches; leave out limit")
	}
	return s, nil
}

// parsePeriod returns the first and last millisecond of a day in UTC, or a moment twice.
func parsePeriod(text string) (first, last time.Time, err error) {
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return day, day.Add(24*time.Hour - time.Millisecond), nil
	}
	// The plus of an offset arrives as a space, unless it was percent-encoded.
	moment, err := time.Parse(time.RFC3339, strings.ReplaceAll(strings.ToUpper(text), " ", "+"))
	if err != nil {
		err = fmt.Errorf("%.40q is not a time; write one such as 2026-03-31T14:05:00Z, or a day in UTC such as 2026-03-31", text)
	}
	return moment, moment, err
}

func parseNumber(text string, most uint64) (uint64, error) {
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil || n < 1 || n > most {
		return 0, fmt.Errorf("%.40q is not a number from 1 to %d", text, most)
	}
	return n, nil
}

func (c *Console) audit(call *call) (any, error) {
	search, err := parseAuditSearch(call.URL.RawQuery)
	if err != nil {
		return nil, failure(http.StatusBadRequest, "%v", err)
	}
	if search.isExport {
		return download{"application/jsonl", "audit-" + c.Name + ".jsonl", func(w io.Writer) error {
			return c.exportAudit(call.Context(), w, search.AuditQuery)
		}}, nil
	}

	limit := int(cmp.Or(search.limit, defaultAuditPage))
	events, err := c.Ledger.Audit(call.Context(), search.AuditQuery, limit+1)
	if len(events) > limit {
		return map[string]any{"entries": events[:limit], "next": events[limit-1].Seq}, err
	}
	return map[string]any{"entries": events, "next": nil}, err
}

func (c *Console) exportAudit(ctx context.Context, w io.Writer, query approvals.AuditQuery) error {
	buffer := bufio.NewWriterSize(w, 64<<10)
	lines := json.NewEncoder(buffer)
	for {
		events, err := c.Ledger.Audit(ctx, query, exportPage)
		if err != nil {
			return err
		}
		for _, e := range events {
			if err := lines.Encode(e); err != nil {
				return err
			}
		}
		if len(events) < exportPage {
			return buffer.Flush()
		}
		query.Before = events[len(events)-1].Seq
	}
}
