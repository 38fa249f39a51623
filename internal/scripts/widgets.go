package scripts

import (
	"cmp"
	"path"
)

// SDKFiles are what a widget may load from widget_approval, by path. Widgets written for AgentMux look for the SDK under its name.
var SDKFiles = map[string]File{
	"/_widgets/sdk.js":                   SDK,
	"/_widgets/sdk.css":                  SDKStyles,
	"/agentmux/widget-sdk/v1.js":         SDK,
	"/agentmux/widget-sdk/am-widget.css": SDKStyles,
}

// AtGate returns the built-in file that widget_approval serves at a path, or "".
func AtGate(urlPath string) File {
	if urlPath == "/_widgets/host.js" {
		return WidgetFrame
	}
	return SDKFiles[urlPath]
}

// ForWidgetAt returns the built-in file that a widget may find at a path, under any runtime_base, or "".
func ForWidgetAt(urlPath string) File {
	return cmp.Or(SDKFiles[urlPath], besidePages[path.Base(urlPath)])
}
