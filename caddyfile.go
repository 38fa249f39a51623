package widgets

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"
	"github.com/dustin/go-humanize"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/broker"
	"github.com/caddywidgets/caddy-widgets/internal/catalog"
	"github.com/caddywidgets/caddy-widgets/internal/console"
	"github.com/caddywidgets/caddy-widgets/internal/store"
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
	return policyGrammar(&rc.Settings, nil).with(grammar{
		"root": text("<dir>", &rc.Root, nil),
		"runtime_base": text("<path>", &rc.RuntimeBase, func(base string) error {
			_, err := newPageRuntime("", base)
			return err
		}),
		"runtime": text("<url>|inline|off", &rc.Runtime, func(setting string) error {
			_, err := newPageRuntime(setting, "")
			return err
		}),
		"cache_size": text("<size>", new(string), func(size string) (err error) {
			if rc.CacheSize, err = humanize.ParseBytes(size); err != nil || rc.CacheSize == 0 || rc.CacheSize > math.MaxInt64 {
				return fmt.Errorf("cache_size %q is not a size above zero; write one such as 256MiB", size)
			}
			return nil
		}),
	}).parseDirective(d)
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
	// The domain may come after the lines that must be held to it.
	embedders := map[*policy.Settings]caddyfile.Token{}
	err := policyGrammar(&s.Settings, func() { embedders[&s.Settings] = d.Token() }).with(grammar{
		"domain": text("<domain>", &s.Domain, func(domain string) (err error) {
			if !strings.Contains(domain, "{") { // a placeholder is checked once it is known
				s.domain, err = parseDomain(domain)
			}
			return err
		}),
		"root": text("<dir>", &s.Root, nil),
		"publisher": {form: "<id> [{ ... }]", least: 1, most: 1, repeatable: true, hasBlock: true, set: func(args []string) error {
			if _, repeated := s.Publishers[args[0]]; repeated {
				return fmt.Errorf("publisher %q is given twice; put its settings in one block", args[0])
			}
			if err := checkPublisherID(args[0]); err != nil {
				return err
			}
			var p Publisher
			err := policyGrammar(&p.Settings, func() { embedders[&p.Settings] = d.Token() }).
				with(grammar{"root": text("<dir>", &p.Root, nil)}).parseBlock(d)
			if s.Publishers == nil {
				s.Publishers = map[string]Publisher{}
			}
			s.Publishers[args[0]] = p
			return err
		}},
		"shim": {form: "{ ... }", hasBlock: true, set: func([]string) error {
			s.Shim = new(Shim)
			settings := &s.Shim.Settings
			err := policyGrammar(settings, func() { embedders[settings] = d.Token() }).parseBlock(d)
			return cmp.Or(err, settings.ValidateShim())
		}},
		"mcp_apps": {form: "{ ... }", hasBlock: true, set: func([]string) error {
			s.MCPApps = new(MCPApps)
			var settings policy.Settings
			shared := policyGrammar(&settings, func() { embedders[&settings] = d.Token() })
			err := grammar{
				"frame_ancestors":   shared["frame_ancestors"],
				"network":           shared["network"],
				"allow_eval":        toggle("allow_eval", &s.MCPApps.AllowEval),
				"report_violations": flag(func() { s.MCPApps.ReportViolations = true }),
			}.parseBlock(d)
			s.MCPApps.FrameAncestors, s.MCPApps.Network = settings.FrameAncestors, settings.Network
			return cmp.Or(err, s.MCPApps.Validate())
		}},
	}).parseDirective(d)
	if err != nil {
		return err
	}
	if s.Domain == "" {
		_, err := parseDomain("")
		return d.WrapErr(err)
	}
	for settings, line := range embedders {
		if err := checkOutside(s.domain, *settings); err != nil {
			return errorAt(line, err)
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
//		frame_ancestors any|none|<origin>...
//		agents <url> {
//			token <token>
//		}
//		database        <postgres url>|<file>
//		storage_quota   <size>
//		max_staleness   <duration>
//	}
func (wa *WidgetApproval) UnmarshalCaddyfile(d *caddyfile.Dispenser) error {
	var settings policy.Settings
	err := grammar{
		"name": text("<name>", &wa.Name, approvals.CheckName),
		"root": text("<dir>", &wa.Root, nil),
		"approve": {form: "<id> <hash> [<fingerprint>]", least: 2, most: 3, repeatable: true, set: func(args []string) error {
			version, err := approvals.ParseVersion(args[0], args[1], strings.Join(args[2:], ""))
			wa.Approve = append(wa.Approve, version)
			return err
		}},
		"public": flag(func() { wa.Public = true }),
		"origin": text("<url>", &wa.Origin, func(origin string) error {
			_, err := parseLinkOrigin(origin)
			return err
		}),
		"frame_ancestors": policyGrammar(&settings, nil)["frame_ancestors"],
		"agents": {form: "<url> [{ token <token> }]", least: 1, most: 1, hasBlock: true, set: func(args []string) error {
			wa.Agents = &Agents{URL: args[0]}
			if _, err := broker.NewAgents(args[0], ""); err != nil && !strings.Contains(args[0], "{") {
				return err
			}
			return grammar{"token": text("<token>", &wa.Agents.Token, nil)}.parseBlock(d)
		}},
		"database": text("<postgres url>|<file>", &wa.Database, func(setting string) (err error) {
			if !strings.Contains(setting, "{") {
				_, err = store.ParseLocation(setting)
			}
			return err
		}),
		"storage_quota": text("<size>", new(string), func(value string) error {
			size, err := humanize.ParseBytes(value)
			if err != nil || size == 0 || size > math.MaxInt64 {
				return fmt.Errorf("storage_quota %q is not a size; write one such as 1GiB", value)
			}
			wa.StorageQuota = int64(size)
			return nil
		}),
		"max_staleness": text("<duration>", new(string), func(value string) error {
			duration, err := caddy.ParseDuration(value)
			if err != nil {
				return fmt.Errorf("max_staleness %q is not a duration; write one such as 1m", value)
			}
			wa.MaxStaleness = caddy.Duration(duration)
			return checkMaxStaleness(duration)
		}),
	}.parseDirective(d)
	wa.FrameAncestors = settings.FrameAncestors
	return err
}

// UnmarshalCaddyfile reads this syntax:
//
//	widget_console [<matcher>] {
//		name     <name>
//		approver <who> <sha256 of token>
//		api_key  <who> <sha256 of token> [<publisher>...]
//		host_key <who> <sha256 of token>
//		catalog  <index url> <public key>...
//	}
func (wc *WidgetConsole) UnmarshalCaddyfile(d *caddyfile.Dispenser) error {
	known := console.Credentials{}
	credential := func(role console.Role, form string, list *[]Credential) subdirective {
		return subdirective{form: form, least: 2, most: math.MaxInt, repeatable: true, set: func(args []string) error {
			c := Credential{Who: args[0], SHA256: args[1]}
			if len(args) > 2 {
				c.Publishers = args[2:]
			}
			*list = append(*list, c)
			return known.Add(role, c.Who, c.SHA256, c.Publishers)
		}}
	}
	err := grammar{
		"name":     text("<name>", &wc.Name, approvals.CheckName),
		"approver": credential(console.Approver, "<who> <sha256 of token>", &wc.Approvers),
		"api_key":  credential(console.APIKey, "<who> <sha256 of token> [<publisher>...]", &wc.APIKeys),
		"host_key": credential(console.HostKey, "<who> <sha256 of token>", &wc.HostKeys),
		"catalog": {form: "<index url> <public key>...", least: 2, most: math.MaxInt, set: func(args []string) error {
			wc.Catalog = &Catalog{URL: args[0], Keys: args[1:]}
			_, err := catalog.NewClient(args[0], args[1:])
			return err
		}},
	}.parseDirective(d)
	if err != nil {
		return err
	}
	if _, err := wc.parse(); err != nil {
		return d.WrapErr(err)
	}
	return nil
}

// UnmarshalCaddyfile reads this syntax, in the global option on_demand_tls:
//
//	permission scf_origin
func (*PublisherPermission) UnmarshalCaddyfile(d *caddyfile.Dispenser) error {
	if d.Next(); d.NextArg() || d.NextBlock(0) {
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
func policyGrammar(s *policy.Settings, sawAncestors func()) grammar {
	origins := func(form string, list *[]string, saw func()) subdirective {
		return subdirective{form: form, least: 1, most: math.MaxInt, repeatable: true, set: func(args []string) error {
			if saw != nil {
				saw()
			}
			*list = append(*list, args...)
			return s.Validate()
		}}
	}
	return grammar{
		"network":         origins("public|none|<origin>...", &s.Network, nil),
		"resources":       origins("<url>...", &s.Resources, nil),
		"frame_ancestors": origins("any|none|<origin>...", &s.FrameAncestors, sawAncestors),
		"opaque":          flag(func() { s.Opaque = new(true) }),
		"inline_code": text("on|off", new(string), func(value string) error {
			if s.InlineCode = new(strings.EqualFold(value, "on")); !*s.InlineCode && !strings.EqualFold(value, "off") {
				return fmt.Errorf("inline_code %q is not understood; write inline_code on|off", value)
			}
			return nil
		}),
		"unsafe_service_workers": flag(func() { s.UnsafeServiceWorkers = new(true) }),
		"report_violations":      flag(func() { s.ReportViolations = new(true) }),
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
