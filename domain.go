package widgets

import (
	"errors"
	"fmt"
	"sync"

	"go.uber.org/zap"

	"github.com/caddywidgets/caddy-widgets/policy"
)

// parseDomain reads scf_origin's domain as people type it.
func parseDomain(text string) (string, error) {
	if text == "" {
		return "", errors.New("scf_origin needs a domain; write domain widgets.example")
	}
	return policy.ParseDomain(text)
}

// checkOutside refuses a frame ancestor under domain.
func checkOutside(domain string, settings policy.Settings) error {
	embedders, err := settings.Embedders()
	for _, embedder := range embedders {
		if embedder.IsUnder(domain) {
			return fmt.Errorf("frame_ancestors %s is under the domain %s, where remote code runs; give the host application a domain of its own", embedder, domain)
		}
	}
	return err
}

func (s *SCFOrigin) checkEmbedders(settings policy.Settings) error {
	if err := checkOutside(s.domain, settings); err != nil {
		return err
	}
	embedders, _ := settings.Embedders() // checked above
	for _, embedder := range embedders {
		if embedder.SharesSiteWith(s.domain) {
			s.warnOnce("a host is on the same site as the publishers: their pages can set cookies for it, "+
				"and their requests to it carry its SameSite cookies; use a domain that is registered apart", embedder.String())
		}
	}
	return nil
}

func (s *SCFOrigin) noteSharedSite() {
	if !policy.IsPublicSuffix(s.domain) {
		s.warnOnce("the domain is not on the Public Suffix List, so all publishers are one site: their scripts can "+
			"share cookies, and a browser may run them in one process; list the domain, or use opaque", "")
	}
}

// warned keeps a reload from repeating what is still so.
var warned sync.Map

func (s *SCFOrigin) warnOnce(message, host string) {
	if _, repeated := warned.LoadOrStore([2]string{s.domain, host}, true); repeated {
		return
	}
	logger := s.logger.With(zap.String("domain", s.domain))
	if host != "" {
		logger = logger.With(zap.String("host", host))
	}
	logger.Warn(message)
}
