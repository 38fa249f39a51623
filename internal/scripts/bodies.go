// Package scripts is the browser code that the handlers serve, and the settings
// that say which runtime a page gets and from where.
package scripts

import (
	"sync"

	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/web"
)

// File is the name of a bundle in web/dist.
type File string

// The built-in files.
const (
	PageRuntime File = "rc-runtime.js"
	Host        File = "rc-host.js"
	WidgetFrame File = "widget-frame.js"
	SDK         File = "sdk.js"
	SDKStyles   File = "am-widget.css"
)

// Bodies has each built-in file, ready to send.
type Bodies map[File]*filecache.Body

// Load fails only if the module was built without its bundles.
var Load = sync.OnceValues(func() (Bodies, error) {
	bodies := Bodies{}
	for _, file := range []File{PageRuntime, Host, WidgetFrame, SDK, SDKStyles} {
		content, err := web.Dist.ReadFile("dist/" + string(file))
		if err != nil {
			return nil, err
		}
		if bodies[file], err = filecache.NewBody(string(file), content, nil); err != nil {
			return nil, err
		}
	}
	return bodies, nil
})

// QueryStart begins the query of a versioned address.
const QueryStart = "build="

// Query returns what makes a file's address a versioned one. It is no part of the
// path, so that a policy or a proxy that names the plain address covers it too.
func Query(file *filecache.Body) string { return QueryStart + file.Tag()[:12] }
