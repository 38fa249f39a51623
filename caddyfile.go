package widgets

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/broker"
	"github.com/caddywidgets/caddy-widgets/internal/catalog"
	"github.com/caddywidgets/caddy-widgets/internal/console"
	"github.com/caddywidgets/caddy-widgets/internal/grammar"
	"github.com/caddywidgets/caddy-widgets/internal/installation"
	"github.com/caddywidgets/caddy-widgets/internal/origins"
	"github.com/caddywidgets/caddy-widgets/internal/scripts"
	"github.com/caddywidgets/caddy-widgets/internal/sso"
	"github.com/caddywidgets/caddy-widgets/internal/store"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
	"github.com/caddywidgets/caddy-widgets/policy"
)

// UnmarshalCaddyfile reads this syntax:
//
//	remote_components [<matcher>] {
//		root         <dir>
//		runtime_base <path>
//		runtime      <url>|inline|off
//		cache_size   <size>
//		<policy>
//	}
func (rc *RemoteComponents) UnmarshalCaddyfile(d *caddyfile.Dispenser) error {
	return policyGrammar(&rc.Settings, nil).With(grammar.Block{
		"root": grammar.Text("<dir>", &rc.Root, nil),
		"runtime_base": grammar.Text("<path>", &rc.RuntimeBase, func(base string) error {
			_, err := scripts.NewRuntime("", base)
			return err
		}),
		"runtime": grammar.Text("<url>|inline|off", &rc.Runtime, func(setting string) error {
			_, err := scripts.NewRuntime(setting, "")
			return err
		}),
		"cache_size": grammar.Size("cache_size", "256MiB", &rc.CacheSize),
	}).ParseDirective(d)
}

// UnmarshalCaddyfile reads this syntax:
//
//	scf_origin [<matcher>] {
//		domain <domain>
//		root   <dir>
//		publisher <id> {
//			root <dir>
//			<policy>
//		}
//		<policy>
//		shim {
//			frame_ancestors any|<origin>...
//			<policy>
//		}
//		mcp_apps {
//			frame_ancestors any|<origin>...
//			network         none|<origin>...
//			allow_eval      [on|off]
//			report_violations
//		}
//	}
func (s *SCFOrigin) UnmarshalCaddyfile(d *caddyfile.Dispenser) error {
	var parsedDomain string
	// The domain may come after the lines that must be held to it.
	ancestorLines := map[*policy.Settings]caddyfile.Token{}
	err := policyGrammar(&s.Settings, func() { ancestorLines[&s.Settings] = d.Token() }).With(grammar.Block{
		"domain": grammar.Text("<domain>", &s.Domain, func(domain string) (err error) {
			if !strings.Contains(domain, "{") { // a placeholder is checked once it is known
				parsedDomain, err = origins.ParseDomain(domain)
			}
			return err
		}),
		"root": grammar.Text("<dir>", &s.Root, nil),
		"publisher": {Usage: "<id> [{ ... }]", MinArgs: 1, MaxArgs: 1, Repeatable: true, HasBlock: true, Set: func(args []string) error {
			if _, repeated := s.Publishers[args[0]]; repeated {
				return fmt.Errorf("publisher %q is given twice; put its settings in one block", args[0])
			}
			if err := origins.CheckPublisherID(args[0]); err != nil {
				return err
			}
			var p Publisher
			err := policyGrammar(&p.Settings, func() { ancestorLines[&p.Settings] = d.Token() }).
				With(grammar.Block{"root": grammar.Text("<dir>", &p.Root, nil)}).ParseBlock(d)
			if s.Publishers == nil {
				s.Publishers = map[string]Publisher{}
			}
			s.Publishers[args[0]] = p
			return err
		}},
		"shim": {Usage: "{ ... }", HasBlock: true, Set: func([]string) error {
			s.Shim = new(Shim)
			settings := &s.Shim.Settings
			err := policyGrammar(settings, func() { ancestorLines[settings] = d.Token() }).ParseBlock(d)
			return cmp.Or(err, settings.ValidateShim())
		}},
		"mcp_apps": {Usage: "{ ... }", HasBlock: true, Set: func([]string) error {
			s.MCPApps = new(MCPApps)
			var settings policy.Settings
			shared := policyGrammar(&settings, func() { ancestorLines[&settings] = d.Token() })
			err := grammar.Block{
				"frame_ancestors":   shared["frame_ancestors"],
				"network":           shared["network"],
				"allow_eval":        grammar.Toggle("allow_eval", &s.MCPApps.AllowEval),
				"report_violations": grammar.Flag(func() { s.MCPApps.ReportViolations = true }),
			}.ParseBlock(d)
			s.MCPApps.FrameAncestors, s.MCPApps.Network = settings.FrameAncestors, settings.Network
			return cmp.Or(err, s.MCPApps.Validate())
		}},
	}).ParseDirective(d)
	if err != nil {
		return err
	}
	if s.Domain == "" {
		_, err := origins.ParseDomain("")
		return d.WrapErr(err)
	}
	for settings, line := range ancestorLines {
		if err := origins.CheckOutside(parsedDomain, *settings); err != nil {
			return grammar.ErrorAt(line, err)
		}
	}
	return nil
}

// UnmarshalCaddyfile reads this syntax:
//
//	widget_approval [<matcher>] {
//		name            <name>
//		root            <dir>
//		approve         <id> <hash> [<fingerprint>]
//		public
//		origin          <url>
//		own_origins
//		frame_ancestors any|none|<origin>...
//		permission      <name> <words for the prompt>
//		secret          <widget id> <origin> <header> <value>
//		agents <url> {
//			token <token>
//		}
//		database        <postgres url>|<file>
//		storage_quota   <size>
//		max_staleness   <duration>
//	}
func (wa *WidgetApproval) UnmarshalCaddyfile(d *caddyfile.Dispenser) error {
	var settings policy.Settings
	err := grammar.Block{
		"name": grammar.Text("<name>", &wa.Name, approvals.CheckName),
		"root": grammar.Text("<dir>", &wa.Root, nil),
		"approve": {Usage: "<id> <hash> [<fingerprint>]", MinArgs: 2, MaxArgs: 3, Repeatable: true, Set: func(args []string) error {
			version, err := approvals.ParseVersion(args[0], args[1], strings.Join(args[2:], ""))
			wa.Approve = append(wa.Approve, version)
			return err
		}},
		"public":      grammar.Flag(func() { wa.Public = true }),
		"own_origins": grammar.Flag(func() { wa.OwnOrigins = true }),
		"origin": grammar.Text("<url>", &wa.Origin, func(origin string) error {
			_, err := installation.ParseOrigin(origin)
			return err
		}),
		"frame_ancestors": policyGrammar(&settings, nil)["frame_ancestors"],
		"permission": {Usage: `<name> "<words for the prompt>"`, MinArgs: 2, MaxArgs: 2, Repeatable: true, Set: func(args []string) error {
			if _, repeated := wa.Permissions[args[0]]; repeated {
				return fmt.Errorf("permission %s is given twice; keep one", args[0])
			}
			if wa.Permissions == nil {
				wa.Permissions = map[string]string{}
			}
			wa.Permissions[args[0]] = args[1]
			return widget.CheckDeclaration(widget.Permission(args[0]), args[1])
		}},
		"secret": {Usage: `<widget id> <origin> <header> "<value>"`, MinArgs: 4, MaxArgs: 4, Repeatable: true, Set: func(args []string) error {
			wa.Secrets = append(wa.Secrets, Secret{Widget: args[0], Origin: args[1], Header: args[2], Value: args[3]})
			return installation.CheckSecrets(wa.Secrets)
		}},
		"agents": {Usage: "<url> [{ token <token> }]", MinArgs: 1, MaxArgs: 1, HasBlock: true, Set: func(args []string) error {
			wa.Agents = &Agents{URL: args[0]}
			if _, err := broker.NewAgents(args[0], ""); err != nil && !strings.Contains(args[0], "{") {
				return err
			}
			return grammar.Block{"token": grammar.Text("<token>", &wa.Agents.Token, nil)}.ParseBlock(d)
		}},
		"database": grammar.Text("<postgres url>|<file>", &wa.Database, func(setting string) (err error) {
			if !strings.Contains(setting, "{") {
				_, err = store.ParseLocation(setting)
			}
			return err
		}),
		"storage_quota": grammar.Size("storage_quota", "1GiB", &wa.StorageQuota),
		"max_staleness": grammar.Text("<duration>", new(string), func(value string) error {
			duration, err := caddy.ParseDuration(value)
			if err != nil {
				return fmt.Errorf("max_staleness %q is not a duration; write one such as 1m", value)
			}
			wa.MaxStaleness = caddy.Duration(duration)
			return installation.CheckMaxStaleness(duration)
		}),
	}.ParseDirective(d)
	wa.FrameAncestors = settings.FrameAncestors
	return err
}

// UnmarshalCaddyfile reads this syntax:
//
//	widget_console [<matcher>] {
//		name     <name>
//		approver <who> <sha256 of token>
//		api_key  <who> <sha256 of token> [<publisher>...]
//		host_key <who> <sha256 of token> [<publisher>...]
//		catalog  <index url> <public key>...
//		oidc {
//			issuer        <url>
//			client_id     <id>
//			client_secret <secret>
//			emails        <address>...
//			groups        <group>...
//			groups_claim  <claim>
//		}
//	}
func (wc *WidgetConsole) UnmarshalCaddyfile(d *caddyfile.Dispenser) error {
	known := console.Credentials{}
	credential := func(role console.Role, form string, list *[]Credential) grammar.Subdirective {
		return grammar.Subdirective{Usage: form, MinArgs: 2, MaxArgs: math.MaxInt, Repeatable: true, Set: func(args []string) error {
			c := Credential{Who: args[0], SHA256: args[1]}
			if len(args) > 2 {
				c.Publishers = args[2:]
			}
			*list = append(*list, c)
			return known.Add(role, c.Who, c.SHA256, c.Publishers)
		}}
	}
	err := grammar.Block{
		"name":     grammar.Text("<name>", &wc.Name, approvals.CheckName),
		"approver": credential(console.Approver, "<who> <sha256 of token>", &wc.Approvers),
		"api_key":  credential(console.APIKey, "<who> <sha256 of token> [<publisher>...]", &wc.APIKeys),
		"host_key": credential(console.HostKey, "<who> <sha256 of token> [<publisher>...]", &wc.HostKeys),
		"oidc": {Usage: "{ ... }", HasBlock: true, Set: func([]string) error {
			wc.OIDC = new(OIDC)
			return oidcGrammar(wc.OIDC).ParseBlock(d)
		}},
		"catalog": {Usage: "<index url> <public key>...", MinArgs: 2, MaxArgs: math.MaxInt, Set: func(args []string) error {
			wc.Catalog = &Catalog{URL: args[0], Keys: args[1:]}
			_, err := catalog.NewClient(args[0], args[1:])
			return err
		}},
	}.ParseDirective(d)
	if err != nil {
		return err
	}
	if _, err := wc.settings(); err != nil {
		return d.WrapErr(err)
	}
	return nil
}

func oidcGrammar(oidc *OIDC) grammar.Block {
	return grammar.Block{
		"issuer": grammar.Text("<url>", &oidc.Issuer, func(issuer string) error {
			if strings.Contains(issuer, "{") {
				return nil
			}
			return sso.CheckIssuer(issuer)
		}),
		"client_id":     grammar.Text("<id>", &oidc.ClientID, nil),
		"client_secret": grammar.Text("<secret>", &oidc.ClientSecret, nil),
		"groups_claim":  grammar.Text("<claim>", &oidc.GroupsClaim, nil),
		"emails": {Usage: "<address>...", MinArgs: 1, MaxArgs: math.MaxInt, Repeatable: true, Set: func(args []string) error {
			oidc.Emails = append(oidc.Emails, args...)
			_, err := sso.ParseEmails(args)
			return err
		}},
		"groups": {Usage: "<group>...", MinArgs: 1, MaxArgs: math.MaxInt, Repeatable: true, Set: func(args []string) error {
			oidc.Groups = append(oidc.Groups, args...)
			if slices.ContainsFunc(args, func(group string) bool { return strings.HasSuffix(group, ",") }) {
				return errors.New("a group ends in a comma; give each group as a word of its own, in quotes if it has spaces")
			}
			return nil
		}},
	}
}

// UnmarshalCaddyfile reads this syntax, in the global option on_demand_tls:
//
//	permission scf_origin
func (*PublisherPermission) UnmarshalCaddyfile(d *caddyfile.Dispenser) error {
	d.Next()
	if d.NextArg() || d.NextBlock(0) {
		return d.Err("permission scf_origin has no settings: it asks the scf_origin directives")
	}
	return nil
}

// policyGrammar is the <policy> of the other blocks. It calls sawAncestors, if
// there is one, at each frame_ancestors line.
//
//	network         public|none|<origin>...
//	resources       <url>...
//	frame_ancestors any|none|<origin>...
//	opaque
//	inline_code     on|off
//	unsafe_service_workers
//	report_violations
func policyGrammar(s *policy.Settings, sawAncestors func()) grammar.Block {
	originList := func(form string, list *[]string, saw func()) grammar.Subdirective {
		return grammar.Subdirective{Usage: form, MinArgs: 1, MaxArgs: math.MaxInt, Repeatable: true, Set: func(args []string) error {
			if saw != nil {
				saw()
			}
			*list = append(*list, args...)
			return s.Validate()
		}}
	}
	inlineCode := grammar.Toggle("inline_code", &s.InlineCode)
	inlineCode.MinArgs = 1
	return grammar.Block{
		"network":                originList("public|none|<origin>...", &s.Network, nil),
		"resources":              originList("<url>...", &s.Resources, nil),
		"frame_ancestors":        originList("any|none|<origin>...", &s.FrameAncestors, sawAncestors),
		"opaque":                 grammar.Flag(func() { s.Opaque = new(true) }),
		"inline_code":            inlineCode,
		"unsafe_service_workers": grammar.Flag(func() { s.UnsafeServiceWorkers = new(true) }),
		"report_violations":      grammar.Flag(func() { s.ReportViolations = new(true) }),
	}
}

// Interface guards
var (
	_ caddyfile.Unmarshaler = (*SCFOrigin)(nil)
	_ caddyfile.Unmarshaler = (*RemoteComponents)(nil)
	_ caddyfile.Unmarshaler = (*WidgetApproval)(nil)
	_ caddyfile.Unmarshaler = (*WidgetConsole)(nil)
	_ caddyfile.Unmarshaler = (*PublisherPermission)(nil)
)
