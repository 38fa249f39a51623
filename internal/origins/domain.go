package origins

import (
	"errors"
	"fmt"

	"github.com/caddyserver/caddy/v2"
	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/policy"
)

// ParseDomain reads scf_origin's domain as people type it.
func ParseDomain(text string) (string, error) {
	if text == "" {
		return "", errors.New("scf_origin needs a domain; write domain widgets.example")
	}
	return policy.ParseDomain(text)
}

// CheckOutside refuses a frame ancestor under domain.
func CheckOutside(domain string, settings policy.Settings) error {
	ancestors, err := settings.Embedders()
	for _, ancestor := range ancestors {
		if ancestor.IsUnder(domain) {
			return fmt.Errorf("frame_ancestors %s is under the domain %s, where remote code runs; give the host application a domain of its own", ancestor, domain)
		}
	}
	return err
}

func (h *Handler) checkAncestors(settings policy.Settings) error {
	if err := CheckOutside(h.domain, settings); err != nil {
		return err
	}
	ancestors, _ := settings.Embedders() // checked above
	for _, ancestor := range ancestors {
		if ancestor.SharesSiteWith(h.domain) {
			h.warnOnce("a host is on the same site as the publishers: their pages can set cookies for it, "+
				"and their requests to it carry its SameSite cookies; use a domain that is registered apart", ancestor.String())
		}
	}
	return nil
}

func (h *Handler) warnOfSharedSite() {
	if !policy.IsPublicSuffix(h.domain) {
		h.warnOnce("the domain is not on the Public Suffix List, so all publishers are one site: their scripts can "+
			"share cookies, and a browser may run them in one process; list the domain, or use opaque", "")
	}
}

// givenWarnings keeps a reload from repeating what is still so.
var givenWarnings = caddy.NewUsagePool()

type warning struct{ domain, host string }

func (h *Handler) warnOnce(message, host string) {
	w := warning{h.domain, host}
	h.warnings = append(h.warnings, w)
	if _, repeated := givenWarnings.LoadOrStore(w, nil); repeated {
		return
	}
	logger := h.logger.With(zap.String("domain", h.domain))
	if host != "" {
		logger = logger.With(zap.String("host", host))
	}
	logger.Warn(message)
}
