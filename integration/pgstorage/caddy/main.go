// Command caddy is the project's Caddy with the tests' PostgreSQL storage built in.
package main

import (
	caddycmd "github.com/caddyserver/caddy/v2/cmd"
	_ "github.com/caddyserver/caddy/v2/modules/standard"

	_ "github.com/caddywidgets/caddy-widgets"
	_ "github.com/caddywidgets/caddy-widgets/integration/pgstorage"
)

func main() {
	caddycmd.Main()
}
