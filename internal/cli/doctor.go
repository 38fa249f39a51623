package cli

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/spf13/cobra"

	"github.com/caddywidgets/caddy-widgets/internal/doctor"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
	"github.com/caddywidgets/caddy-widgets/policy"
)

const maxRootsBytes = 4 << 20

type doctorFlags struct{ domain, host, connect, caFile string }

func doctorCommand() *cobra.Command {
	var flags doctorFlags
	cmd := &cobra.Command{
		Use:   "doctor --domain <domain> --host <origin>",
		Short: "Checks a sandbox domain's DNS, certificate and headers",
		Long: `
Asks a running server for the shim and the MCP Apps proxy on random labels, as
a browser would for the host application. It exits with 1 if a check fails.
`,
		Args: withUsage(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error { return visibleError(flags.diagnose(cmd)) },
	}
	cmd.Flags().StringVar(&flags.domain, "domain", "", "The domain of scf_origin (required)")
	cmd.Flags().StringVar(&flags.host, "host", "", "The origin of the host application (required)")
	cmd.Flags().StringVar(&flags.connect, "connect", "", "Connect to this address:port, whatever DNS says")
	cmd.Flags().StringVar(&flags.caFile, "ca", "", "Trust the roots in this PEM file instead of the system's")
	return cmd
}

// diagnose prints its findings even if it fails.
func (f doctorFlags) diagnose(cmd *cobra.Command) error {
	d, err := f.doctor()
	if err != nil {
		return err
	}
	findings := d.Run(cmd.Context())
	if err := printResult(cmd, diagnosis{findings}); err != nil {
		return err
	}
	if slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Status == doctor.Failed }) {
		return errors.New("a check failed; follow its remedy, and run this again")
	}
	return nil
}

func (f doctorFlags) doctor() (d doctor.Doctor, err error) {
	if f.domain == "" || f.host == "" {
		return d, errors.New("both --domain and --host are needed; write --domain usercontent.example --host https://app.example")
	}
	if d.Domain, err = policy.ParseDomain(f.domain); err != nil {
		return d, err
	}
	if d.Host, err = policy.ParseOrigin(f.host); err != nil {
		return d, fmt.Errorf("--host: %w", err)
	}
	if d.Host.IsWebSocket() || !d.Host.Matches(d.Host.String()) {
		return d, fmt.Errorf("--host: %s is not the origin of one page; write one such as https://app.example", d.Host)
	}
	if f.caFile != "" {
		roots, err := readFile(f.caFile, maxRootsBytes)
		d.Roots = x509.NewCertPool()
		if err != nil || !d.Roots.AppendCertsFromPEM(widget.Text(roots)) {
			return d, fmt.Errorf("--ca: no certificate can be read from %s; name a PEM file of up to 4 MiB, such as Caddy's root.crt", f.caFile)
		}
	}
	dial := new(net.Dialer).DialContext
	if f.connect == "" {
		d.Resolve, d.Dial = net.DefaultResolver.LookupHost, dial
		return d, nil
	}
	if _, _, err := net.SplitHostPort(f.connect); err != nil {
		return d, fmt.Errorf("--connect: %.80q is not an address and a port; write one such as 127.0.0.1:8443", f.connect)
	}
	d.Dial = func(ctx context.Context, network, _ string) (net.Conn, error) { return dial(ctx, network, f.connect) }
	return d, nil
}

type diagnosis struct {
	Findings []doctor.Finding `json:"findings"`
}

func (d diagnosis) rows() (rows [][]string) {
	for _, f := range d.Findings {
		rows = append(rows, []string{string(f.Status), f.Check, f.Detail})
		if f.Remedy != "" {
			rows = append(rows, []string{"", "", "Remedy: " + f.Remedy})
		}
	}
	return rows
}
