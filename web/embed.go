// Package web holds the built browser code, so that building the module needs no Node.
package web

import "embed"

// Runtime is the classic script that runs first in every normalized page.
//
//go:embed dist/rc-runtime.js
var Runtime string

// Host is the ES module that defines <remote-component>.
//
//go:embed dist/rc-host.js
var Host string

// Dist holds every bundle, the console's page among them, under dist/.
//
//go:embed dist
var Dist embed.FS
