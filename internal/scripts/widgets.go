package scripts

import "path"

// AtGate are the files that widget_approval serves, by path. Widgets written for AgentMux look for the SDK under its name.
var AtGate = map[string]File{
	"/_widgets/host.js":                  WidgetFrame,
	"/_widgets/sdk.js":                   SDK,
	"/_widgets/sdk.css":                  SDKStyles,
	"/agentmux/widget-sdk/v1.js":         SDK,
	"/agentmux/widget-sdk/am-widget.css": SDKStyles,
}

// ForWidgetAt returns the built-in file that a widget may find at a path, under any runtime_base, or "".
func ForWidgetAt(urlPath string) File {
	if file := AtGate[urlPath]; file != WidgetFrame && file != "" {
		return file
	}
	return besidePages[path.Base(urlPath)]
}
