package widgets_test

import "testing"

func TestMistakeInASandboxBlockNamesLineAndRemedy(t *testing.T) {
	const hosts = "\nframe_ancestors https://app.test\n"
	for lines, want := range map[string]string{
		"shim" + here:                                                "write frame_ancestors https://app.example",
		"mcp_apps {" + here + "\nallow_eval\n}":                      "write frame_ancestors https://app.example",
		"shim {" + here + "\nframe_ancestors none\n}":                "neither none nor self",
		"mcp_apps {" + here + hosts + "frame_ancestors self\n}":      "neither none nor self",
		"shim {" + here + hosts + "opaque\n}":                        "remove opaque",
		"shim {" + here + hosts + "unsafe_service_workers\n}":        "remove unsafe_service_workers",
		"mcp_apps {" + here + hosts + "network self\n}":              "does not take self",
		"shim https://app.test" + here:                               "write shim { ... }",
		"shim {" + hosts + "}\nshim" + here:                          "given twice",
		"shim {\nframe_ancestors *" + here + "\n}":                   "a bare *",
		"shim {\nframe_ancestors https://app.w.test" + here + "\n}":  "is under the domain",
		"mcp_apps {\nframe_ancestors https://w.test" + here + "\n}":  "is under the domain",
		"mcp_apps {" + hosts + "network a.test" + here + "\n}":       "is not an origin",
		"mcp_apps {" + hosts + "resources https://a" + here + "\n}":  "allow_eval, frame_ancestors, network",
		"mcp_apps {" + hosts + "allow_eval no" + here + "\n}":        "write allow_eval on|off",
		"mcp_apps {" + hosts + "report_violations on" + here + "\n}": "write report_violations",
	} {
		wantMistake(t, inSite(block("scf_origin", lines, "domain w.test")), want)
	}
}
