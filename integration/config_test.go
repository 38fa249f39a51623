package integration_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
)

func TestJSONServesAsTheCaddyfileDoes(t *testing.T) {
	t.Parallel()
	dir := folderOf(t, files{"a.html": sourcePage("a")})
	s := serve(t, originsOnTestDomain("resources https://cdn.test", block("publisher acme", "root "+dir, "opaque", "inline_code off"))+
		block("remote_components", "runtime_base /rc/", "cache_size 1MiB", "network none", "frame_ancestors https://host.test"))
	want := s.get("/a.html", onAcme).wantInBody("/rc/rc-runtime.js")

	s.reload(s.jsonConfig(
		fmt.Sprintf(`{"handler": "scf_origin", "domain": "w.test", "resources": ["https://cdn.test"],
			"publishers": {"acme": {"root": %q, "opaque": true, "inline_code": false}}}`, dir),
		`{"handler": "remote_components", "runtime_base": "/rc/", "cache_size": 1048576, "network": ["none"], "frame_ancestors": ["https://host.test"]}`))
	got := s.get("/a.html", onAcme).wantBody(want.body)
	want.Header.Del("Date")
	for name, values := range want.Header {
		got.wantHeader(name, values...)
	}
}

func TestMistakeIsNamedAndChangesNothing(t *testing.T) {
	t.Parallel()
	dir := folderOf(t, files{"a.html": sourcePage("a")})
	s := serve(t, fromRoot(dir, "network none"))
	stored := "If-None-Match: " + s.get("/a.html").etag()
	wantRefusal := func(config string, parts ...string) {
		t.Helper()
		refusal := s.tryReload(config)
		for _, part := range parts {
			if !strings.Contains(refusal, part) {
				t.Errorf("the refusal is %q, want %q in it, for:\n%s", refusal, part, config)
			}
		}
		s.get("/a.html", stored).wantStatus(http.StatusNotModified).wantPolicy(noConnectCSP)
	}

	const here = " # here"
	for directives, cause := range map[string]string{
		"remote_components /srv/widgets" + here:                                   "root /srv/widgets",
		"remote_components widgets" + here:                                        "root <dir>",
		block("remote_components", "connect none"+here):                           "network",
		block("remote_components", "network"+here):                                "public|none|<origin>...",
		block("remote_components", "network *"+here):                              `"*"`,
		block("remote_components", "network none https://a.test"+here):            "cannot be combined",
		block("remote_components", "resources https://a.test/lib/*"+here):         "https://a.test/lib/*",
		block("remote_components", `network "https://a.test; script-src *"`+here): "script-src",
		block("remote_components", "inline_code maybe"+here):                      "on|off",
		block("remote_components", "cache_size lots"+here):                        "256MiB",
		block("remote_components", "runtime javascript:1"+here):                   "runtime inline",
		block("remote_components", "runtime_base rc"+here):                        "/_rc/",
		block("remote_components", "root a", "root b"+here):                       "twice",
		"scf_origin" + here: "needs a domain",
		block("scf_origin", "domain https://w.test"+here):                                "no scheme",
		originsOnTestDomain("publisher a", "publisher a"+here):                           "twice",
		originsOnTestDomain("frame_ancestors https://app.w.test" + here):                 "under the domain",
		originsOnTestDomain(block("publisher a", "frame_ancestors https://w.test"+here)): "under the domain",
	} {
		config := s.site(directives)
		before, _, _ := strings.Cut(config, here)
		wantRefusal(config, cause, fmt.Sprintf("Caddyfile:%d", strings.Count(before, "\n")+1))
	}

	wantRefusal(s.site(originsOnTestDomain()+block("handle", block("remote_components", "frame_ancestors https://*.w.test"))), "under the domain")
	wantRefusal(s.site(fromRoot(filepath.Join(dir, "a.html"))), "is a file")
	for handler, cause := range map[string]string{
		`"remote_components", "connect": ["none"]`:                                  "connect",
		`"remote_components", "network": []`:                                        "public|none",
		`"remote_components", "frame_ancestors": ["https://a.test\r\nX: y"]`:        "a.test",
		`"remote_components", "runtime_base": "rc"`:                                 "/_rc/",
		`"remote_components", "root": "{env.NOT_SET_ANYWHERE}/"`:                    "NOT_SET_ANYWHERE",
		`"scf_origin", "root": "."`:                                                 "needs a domain",
		`"scf_origin", "domain": "w.test", "frame_ancestors": ["https://w.test"]`:   "under the domain",
		`"scf_origin", "domain": "w.test", "publishers": {"a": {"network": ["*"]}}`: `publisher "a"`,
	} {
		wantRefusal(s.jsonConfig(`{"handler": `+handler+`}`), cause)
	}
}
