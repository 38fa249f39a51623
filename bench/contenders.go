package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/caddywidgets/caddy-widgets/internal/scripts"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
	"github.com/caddywidgets/caddy-widgets/scfhash"
)

// contender is one way of serving a trial's file. It starts the server, and says what to ask of it.
type contender func(*server) error

const domain = "widgets.localhost"

func widgetID(i int) string { return fmt.Sprintf("publisher%05d.page", i) }

// hostOf is a publisher's. The other servers get one too, so that all parse the same.
func hostOf(i int) string { return scfhash.Publisher(widgetID(i)) + "." + domain }

func folderOf(i int) string { return filepath.Join("site", widgetID(i)) }

func runtimeTag() string {
	bodies, _ := scripts.Load() // they are embedded
	return `<script src="/rc-runtime.js?` + scripts.Query(bodies[scripts.PageRuntime]) + `"></script>`
}

func withRuntime(f file) string {
	if !f.isPage() {
		return f.content
	}
	return strings.Replace(f.content, "<head>", "<head>"+runtimeTag(), 1)
}

func components(setting string) contender {
	return func(s *server) error {
		return errors.Join(s.publish(0, withRuntime(s.file)), s.runCaddy("remote_components {\nroot %s\n%s\n}", folderOf(0), setting))
	}
}

func publishers(count int) contender {
	return func(s *server) error {
		want := withRuntime(s.file)
		for i := range count {
			if err := s.publish(i, want); err != nil {
				return err
			}
		}
		s.targets = s.targets[:1] // h2load asks only one host
		return s.runCaddy("scf_origin {\ndomain %s\nroot site\n}\nremote_components", domain)
	}
}

func widgets(count int) contender {
	const manifest = `{"manifestVersion": 1, "id": %q, "name": "Page", "version": "1.0.0", "contributes": {"panes": [{"name": "main", "label": "Page"}]}}`
	return func(s *server) error {
		var approvals strings.Builder
		for i := range count {
			err := s.write(folderOf(i), file{"widget.json", fmt.Sprintf(manifest, widgetID(i))}, file{"index.html", "<p>"}, s.file)
			if err != nil {
				return err
			}
			pkg, err := widget.Read(os.DirFS(filepath.Join(s.dir, folderOf(i))))
			if err != nil {
				return err
			}
			fmt.Fprintln(&approvals, "approve", widgetID(i), pkg.Hash)
		}
		if err := s.runCaddy("widget_approval {\nroot site\npublic\n%s}", &approvals); err != nil {
			return err
		}
		for i := range count {
			base, err := s.redirectOf("/" + widgetID(i) + "/")
			if err != nil {
				return err
			}
			s.targets = append(s.targets, target{path: base + s.file.name, want: s.file.content})
		}
		return nil
	}
}

// wrapping is a chain of stock handlers, with or without ours.
func wrapping(handler string, wrapped bool) contender {
	return func(s *server) error {
		chain, want := "encode zstd gzip\nroot * "+folderOf(0)+"\n"+handler, s.file.content
		if handler == "reverse_proxy" {
			upstream, err := s.runNginx(s.loadCPU, "", "")
			if err != nil {
				return err
			}
			chain += " " + upstream
		}
		if wrapped {
			chain, want = chain+"\nremote_components", withRuntime(s.file)
		}
		return errors.Join(s.publish(0, want), s.runCaddy("%s", chain))
	}
}

// The peers send the headers of the default policy.
var policyHeaders = []string{
	`Content-Security-Policy "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; connect-src 'self' data: blob:; ` +
		`frame-src 'none'; form-action 'self'; object-src 'none'; sandbox allow-scripts allow-forms allow-same-origin"`,
	`Connection-Allowlist "(response-origin);redirects=allow"`,
	"X-DNS-Prefetch-Control off",
	`Rc-Policy "{\"network\":[],\"resources\":[]}"`,
	"X-Content-Type-Options nosniff",
	"Allow-CSP-From *",
	"Access-Control-Allow-Origin *",
	"Cache-Control no-cache",
}

var stock, stockWithSidecars = fileServer(""), fileServer("precompressed gzip")

func fileServer(setting string) contender {
	return func(s *server) error {
		return errors.Join(s.publish(0, s.file.content), s.runCaddy("header {\n%s\n}\nencode zstd gzip\nroot * %s\nfile_server {\n%s\n}",
			strings.Join(policyHeaders, "\n"), folderOf(0), setting))
	}
}

func respond(s *server) error {
	s.targets = []target{{path: "/" + s.file.name, want: "ok"}}
	s.compresses, s.revalidates = false, false
	return s.runCaddy("respond ok")
}

// nginx compresses at its fastest level, and does not look at a file again for a minute.
func nginx(s *server) (err error) {
	protocol := "ssl http2"
	if s.http1 {
		protocol = ""
	}
	s.address, err = s.runNginx(s.serverCPU, protocol, `
		gzip on; gzip_comp_level 1; gzip_types text/javascript; gzip_vary on; gzip_static on;
		sub_filter '<head>' '<head>`+runtimeTag()+`'; sub_filter_last_modified on;
		add_header `+strings.Join(policyHeaders, "; add_header ")+";")
	return errors.Join(err, s.publish(0, withRuntime(s.file)))
}

// prepacked puts a compressed copy beside the file.
func prepacked(c contender) contender {
	return func(s *server) error {
		var packed bytes.Buffer
		w, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression) // the level is valid
		_, err := w.Write([]byte(s.file.content))
		return errors.Join(err, w.Close(), s.write(folderOf(0), file{s.file.name + ".gz", packed.String()}), c(s))
	}
}
