package web

import _ "embed" // for the directives below

// The scripts of the pages on sandbox origins. Each is safe to inline.
var (
	//go:embed dist/scf-shim.js
	Shim string

	//go:embed dist/mcp-proxy.js
	MCPProxy string

	//go:embed dist/sandbox-refusal.js
	SandboxRefusal string
)
