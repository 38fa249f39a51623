package normalize_test

import (
	"strings"
	"testing"

	"github.com/caddywidgets/caddy-widgets/normalize"
)

func inline(t tester, source string) normalize.Runtime {
	t.Helper()
	runtime, err := normalize.InlineRuntime(source)
	if err != nil {
		t.Fatalf("InlineRuntime: %v", err)
	}
	return runtime
}

func TestRuntimeTag(t *testing.T) {
	longest := strings.Repeat("a", 128<<10)
	for _, tc := range []struct {
		name      string
		opts      normalize.Options
		src, want string
	}{
		{"none", normalize.Options{Nonce: "a"}, "<p>", "<p>"},
		{"nonce", normalize.Options{Runtime: byURL.Runtime, Nonce: "a+/="}, "<p>", `<script src="/rc-runtime.js" nonce="a+/="></script><p>`},
		{"stale nonce", normalize.Options{Runtime: byURL.Runtime, Nonce: "new"}, `<script nonce=old src=/rc-runtime.js></script>`, `<script src="/rc-runtime.js" nonce="new"></script>`},
		{"another version", normalize.Options{Runtime: normalize.RuntimeAt("/r.js?2")}, `<script src="/r.js?1"></script>`, `<script src="/r.js?2"></script>`},
		{"escaping", normalize.Options{Runtime: normalize.RuntimeAt(`/a?b&amp;"`), Nonce: `"><i>`}, "", `<script src="/a?b&amp;amp;&#34;" nonce="&#34;&gt;&lt;i&gt;"></script>`},
		{"inline", normalize.Options{Runtime: inline(t, "a<b&&c()"), Nonce: "n"}, "<p>", `<script nonce="n">a<b&&c()</script><p>`},
		{"longest inline", normalize.Options{Runtime: inline(t, longest)}, "", "<script>" + longest + "</script>"},
		{"script that starts like the inline one", normalize.Options{Runtime: inline(t, "a()")}, "<script>a();b()</script>", "<script>a()</script><script>a();b()</script>"},
		{"inline copy that never runs", normalize.Options{Runtime: inline(t, "a()")}, `<script src="">a()</script>`, `<script>a()</script><script src="">a()</script>`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := normalized(t, tc.src, tc.opts).page; got != doctype+tc.want {
				t.Errorf("got %.200q, want %.200q", got, doctype+tc.want)
			}
			checkIdempotent(t, tc.src, tc.opts)
		})
	}
}

func TestInlineRuntimeRefusesWhatAPageWouldMisread(t *testing.T) {
	for _, source := range []string{"a</script>", "a</ScRiPt", "<!--", "é", "\xff", "\x00", "\x1b", "a\r\n", strings.Repeat("a", 128<<10+1)} {
		if _, err := normalize.InlineRuntime(source); err == nil {
			t.Errorf("%.20q was accepted", source)
		}
	}
}
