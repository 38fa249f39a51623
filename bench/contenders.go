package main

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/caddywidgets/caddy-widgets/scfhash"
)

type size struct {
	name  string
	bytes int
}

var sizes = []size{
	{"2 KB", 2 << 10},
	{"64 KB", 64 << 10},
}

// contender is one way of serving the page.
type contender struct {
	name string
	peer string // the heading of the column that compares all to it, if there is one

	// command prepares a server that will run in dir, and returns its command line.
	command func(o options, dir string, port int) ([]string, error)
	path    string
	host    string // if it is not the usual one

	// body is what it must answer, and coding how.
	body   func(page string) string
	coding string
}

// The page is the entry of a package, whose folder is a publisher's too.
const (
	widgetID   = "acme.page"
	pageFolder = "site/" + widgetID
	domain     = "widgets.localhost"
)

// host goes in every request, so that all parse the same.
var host = scfhash.Publisher(widgetID) + "." + domain

var contenders = []contender{
	{name: "`remote_components` with `root`", command: caddy(components), path: "/", body: withRuntime, coding: "gzip"},
	{name: "the same under `scf_origin`", command: caddy(publishers), path: "/", body: withRuntime, coding: "gzip"},
	{name: "`widget_approval`", command: approval, path: "/" + widgetID + "/", body: unchanged, coding: "gzip"},
	{name: "the Safe Content Frame shim", command: caddy(shim), path: "/bench/shim.html?origin=" + url.QueryEscape(shimParent), host: shimHost, body: shimPage, coding: "gzip"},
	{name: "`header` + `encode` + `file_server`", peer: "stock", command: caddy(stock), path: "/", body: unchanged, coding: "gzip"},
	{name: "`respond ok`", peer: "`respond`", command: caddy("respond ok"), path: "/", body: func(string) string { return "ok" }},
}

const (
	components = `remote_components {
		root ` + pageFolder + `
	}`
	publishers = `scf_origin {
		domain ` + domain + `
		root site
	}
	remote_components`

	// These are the headers of the default policy.
	stock = `header {
		Content-Security-Policy "connect-src https: wss:"
		X-Content-Type-Options nosniff
		Allow-CSP-From *
		Access-Control-Allow-Origin *
		Cache-Control no-cache
	}
	encode gzip
	root * ` + pageFolder + `
	file_server`
)

func unchanged(page string) string { return page }

func withRuntime(page string) string {
	return strings.Replace(page, "<head>", `<head><script src="/rc-runtime.js"></script>`, 1)
}

func caddy(directives string) func(options, string, int) ([]string, error) {
	return func(o options, dir string, port int) ([]string, error) {
		config := fmt.Sprintf("{\nadmin off\ndefault_bind 127.0.0.1\n}\nhttp://:%d {\n%s\n}\n", port, directives)
		return []string{o.caddy, "run"}, os.WriteFile(filepath.Join(dir, "Caddyfile"), []byte(config), 0o600)
	}
}

func approval(o options, dir string, port int) ([]string, error) {
	const manifest = `{"manifestVersion": 1, "id": "` + widgetID + `", "name": "Page", "version": "1.0.0",
		"contributes": {"panes": [{"name": "main", "label": "Page"}]}}`
	if err := os.WriteFile(filepath.Join(dir, pageFolder, "widget.json"), []byte(manifest), 0o600); err != nil {
		return nil, err
	}
	approve, err := exec.Command(o.caddy, "widgets", "hash", filepath.Join(dir, pageFolder)).Output()
	if err != nil {
		return nil, fmt.Errorf("caddy widgets hash: %w", err)
	}
	return caddy("widget_approval {\nroot site\npublic\n"+string(approve)+"}")(o, dir, port)
}
