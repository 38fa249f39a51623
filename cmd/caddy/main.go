// Command caddy is standard Caddy with the caddy-widgets directives built in.
package main

import (
	caddycmd "github.com/caddyserver/caddy/v2/cmd"
	_ "github.com/caddyserver/caddy/v2/modules/standard"

	_ "github.com/caddywidgets/caddy-widgets"
)

func main() {
	caddycmd.Main()
}
