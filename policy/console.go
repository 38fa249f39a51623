package policy

// Console returns the policy of a page of our own on which people make
// decisions. It runs only its own scripts, cannot turn text into markup, and
// cannot be framed or reached through a window.
func Console() *Policy {
	own := []string{"'self'"}
	var csp directives
	csp.add("default-src")
	csp.add("script-src", own)
	csp.add("style-src", own)
	csp.add("img-src", own)
	csp.add("connect-src", own)
	csp.add("form-action")
	csp.add("base-uri")
	csp.add("frame-ancestors")
	csp.add("require-trusted-types-for", []string{"'script'"})
	p := &Policy{csp: csp.String(), own: true, fields: []field{
		noSniff,
		{"Cache-Control", "no-store"},
		{"X-Frame-Options", "DENY"},
		{"Referrer-Policy", "same-origin"},
		{"Cross-Origin-Opener-Policy", "same-origin"},
		{"Cross-Origin-Resource-Policy", "same-origin"},
	}}
	p.setFingerprint()
	return p
}
