package undocumented

import (
	"cmp"
	"reflect"

	"github.com/caddyserver/caddy/v2"
)

// adminPorts has each port on which this process has had an admin endpoint. None
// is ever deleted, since a reload that fails does not move the endpoint back.
var adminPorts = caddy.NewUsagePool()

// anyPort stands for an endpoint whose port the config does not tell.
const anyPort = uint16(0)

// IsAdminPort reports a port that may be the admin API's, which widgets must not reach.
func IsAdminPort(port uint16) bool {
	_, isKnown := adminPorts.References(port)
	_, isUnknown := adminPorts.References(anyPort)
	return isKnown || isUnknown
}

// NoteAdminPort is for the Provision of an admin router, which Caddy calls before the endpoint listens.
func NoteAdminPort(ctx caddy.Context) error {
	listen, ok := adminAddress(ctx)
	if !ok { // a config without our directives may still load
		adminPorts.LoadOrStore(anyPort, nil)
		return nil
	}
	return NoteAdminAddress(listen)
}

// NoteAdminAddress closes to widgets the port of an address, written as the admin API's is.
func NoteAdminAddress(listen string) error {
	address, err := caddy.ParseNetworkAddress(listen)
	if err == nil && !address.IsUnixNetwork() {
		adminPorts.LoadOrStore(uint16(address.StartPort), nil) // 0 for an inherited descriptor
	}
	return err
}

// This stops the build if Caddy changes the exported fields that adminAddress reads by name.
var _ = caddy.Config{Admin: &caddy.AdminConfig{Listen: ""}}

// adminAddress reads the config in a private field of ctx, since Caddy does not
// tell its modules where the admin API listens.
func adminAddress(ctx caddy.Context) (listen string, ok bool) {
	config := reflect.ValueOf(ctx).FieldByName("cfg")
	if !config.IsValid() || config.Type() != reflect.TypeFor[*caddy.Config]() || config.IsNil() {
		return "", false
	}
	if admin := config.Elem().FieldByName("Admin"); !admin.IsNil() {
		listen = caddy.NewReplacer().ReplaceKnown(admin.Elem().FieldByName("Listen").String(), "")
	}
	return cmp.Or(listen, caddy.DefaultAdminListen), true
}
