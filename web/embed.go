// Package web holds the built browser code, so that building the module needs no Node.
package web

import "embed"

// Dist holds every bundle, the console's page among them, under dist/.
//
//go:embed dist
var Dist embed.FS

// These scripts are safe to inline in a page.
var (
	// Runtime runs first in every normalized page.
	//
	//go:embed dist/rc-runtime.js
	Runtime string

	// Shim is the script of a Safe Content Frame.
	//
	//go:embed dist/scf-shim.js
	Shim string

	// MCPProxy is the script of the MCP Apps proxy.
	//
	//go:embed dist/mcp-proxy.js
	MCPProxy string

	// DevProbe tells the page of `caddy widgets dev` what goes wrong inside a widget.
	//
	//go:embed dist/dev/probe.js
	DevProbe string

	// SandboxRefusal tells a host why a sandbox origin refused it.
	//
	//go:embed dist/sandbox-refusal.js
	SandboxRefusal string
)
