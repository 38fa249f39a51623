package main

import (
	"github.com/caddywidgets/caddy-widgets/internal/sandbox"
	"github.com/caddywidgets/caddy-widgets/scfhash"
)

const (
	shimParent = "https://app.example"
	shim       = `scf_origin {
		domain ` + domain + `
		shim {
			frame_ancestors ` + shimParent + `
		}
	}`
)

var shimHost = scfhash.Shim("bench", []byte("salt"), shimParent) + "-h184756." + domain

// shimPage is the same whatever page the others serve.
func shimPage(string) string { return string(sandbox.ShimPage(domain)) }
