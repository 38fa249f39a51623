// Package doctor checks a sandbox domain from outside, as a browser would meet it.
package doctor

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/caddywidgets/caddy-widgets/policy"
	"github.com/caddywidgets/caddy-widgets/scfhash"
)

const stepTimeout = 10 * time.Second

// Status is how a check came out. Only Failed keeps a host from working safely.
type Status string

// The outcomes of a check.
const (
	Passed  Status = "ok"
	Warned  Status = "warning"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// Finding is the outcome of one check. One that warns or fails has a remedy.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

// Doctor is what to check, and how to reach it.
type Doctor struct {
	Domain string
	Host   policy.Origin // of the application that frames the pages

	// Resolve looks a name up. If it is nil, Dial needs no DNS.
	Resolve func(ctx context.Context, name string) ([]string, error)
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
	Roots   *x509.CertPool // nil for the system's
}

// Run makes every check that the outcomes before it allow.
func (d Doctor) Run(ctx context.Context) []Finding {
	// No record or certificate can have been made for these in advance.
	shim := scfhash.Shim("doctor", []byte(rand.Text()), d.Host.String()) + "-h1." + d.Domain
	proxy := scfhash.MCP(rand.Text()) + "." + d.Domain

	findings := []Finding{d.checkSuffix(), d.checkSites(), d.checkDNS(ctx, shim)}
	if findings[len(findings)-1].Status == Failed {
		return append(findings, skipped("certificate", "DNS"), skipped("headers", "DNS"))
	}
	certificate := d.checkCertificate(ctx, shim)
	if findings = append(findings, certificate); certificate.Status == Failed {
		return append(findings, skipped("headers", "a certificate"))
	}
	return append(findings, d.checkPages(ctx, shim, proxy)...)
}

func skipped(check, needs string) Finding {
	return Finding{Check: check, Status: Skipped, Detail: "it needs " + needs}
}

func (d Doctor) checkSuffix() Finding {
	const check = "public suffix"
	if policy.IsPublicSuffix(d.Domain) {
		return Finding{check, Passed, "each origin under " + d.Domain + " is a site of its own", ""}
	}
	return Finding{check, Warned, d.Domain + " is not on this build's Public Suffix List, so its origins can share cookies",
		"submit the domain to the Public Suffix List; until then, keep secrets out of its cookies"}
}

func (d Doctor) checkSites() Finding {
	const check = "separate sites"
	if d.Host.IsUnder(d.Domain) || d.Host.SharesSiteWith(d.Domain) {
		return Finding{check, Failed, fmt.Sprintf("%s shares a domain with the origins under %s, so documents can set cookies for it", d.Host, d.Domain),
			"register a domain for the sandbox alone"}
	}
	return Finding{check, Passed, fmt.Sprintf("%s is on another site", d.Host), ""}
}

func (d Doctor) checkDNS(ctx context.Context, name string) Finding {
	const check = "wildcard DNS"
	if d.Resolve == nil {
		return Finding{check, Skipped, "the server's address was given", ""}
	}
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	addresses, err := d.Resolve(ctx, name)
	if err != nil {
		if dnsErr, ok := errors.AsType[*net.DNSError](err); ok {
			err = errors.New(dnsErr.Err) // without the long name
		}
		return Finding{check, Failed, fmt.Sprintf("a random label does not resolve: %v", err),
			fmt.Sprintf("add an A, AAAA or CNAME record for *.%s that points at Caddy", d.Domain)}
	}
	return Finding{check, Passed, "a random label resolves to " + strings.Join(addresses, ", "), ""}
}

func (d Doctor) checkCertificate(ctx context.Context, name string) Finding {
	const check = "certificate"
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	conn, err := d.Dial(ctx, "tcp", name+":443")
	if err != nil {
		return Finding{check, Failed, fmt.Sprintf("cannot connect: %v", err), "start Caddy, and open its port 443"}
	}
	defer conn.Close()
	secured := tls.Client(conn, &tls.Config{ServerName: name, RootCAs: d.Roots})
	if err := secured.HandshakeContext(ctx); err != nil {
		detail, remedy := d.explainHandshake(err)
		return Finding{check, Failed, detail, remedy}
	}
	until := secured.ConnectionState().PeerCertificates[0].NotAfter
	return Finding{check, Passed, "it covers a random label, until " + until.UTC().Format(time.DateOnly), ""}
}

func (d Doctor) explainHandshake(err error) (detail, remedy string) {
	wildcard := fmt.Sprintf("get a certificate for *.%s by DNS challenge: a wildcard covers one label only, and sandbox origins get none on demand", d.Domain)
	if wrong, ok := errors.AsType[x509.HostnameError](err); ok {
		return fmt.Sprintf("it is for %.200s, which does not cover *.%s", strings.Join(wrong.Certificate.DNSNames, ", "), d.Domain), wildcard
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "it has expired, or is not yet valid: " + invalid.Detail, "check this machine's clock, and look in Caddy's log for why renewal fails"
	}
	if unverified, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Sprintf("it is not trusted: %v", unverified.Err), "use a public authority, or name a private one's root with --ca"
	}
	return fmt.Sprintf("the server offers none for a random label: %v", err), wildcard
}
