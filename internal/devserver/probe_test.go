package devserver

import (
	"bytes"
	"strings"
	"testing"

	"github.com/caddywidgets/caddy-widgets/web"
)

var probeTag = "<script>" + web.DevProbe + "</script>"

// In each page, ^ marks where the probe belongs.
var probedPages = []string{
	"^",
	"^<p>No doctype, and none is added",
	"\ufeff<!DOCTYPE html>\r\n<HTML lang=en>\r\n<head>\r\n^<script src=a.js></script>",
	"<!-- <script> --><!doctype html><title>a <script></title><meta charset=utf-8>^<link rel=stylesheet href=a.css>",
	`<meta charset=utf-8>^<meta http-equiv="content-security-policy" content="script-src 'self'">`,
	"<head>^</head><body>",
	"<!doctype html>^<title>Half a sa",
	"<!doctype html>^<meta chars",
}

func TestProbeComesBeforeWhateverRuns(t *testing.T) {
	for _, marked := range probedPages {
		page := strings.Replace(marked, "^", "", 1)
		if got := strings.Replace(string(withProbe([]byte(page))), probeTag, "^", 1); got != marked {
			t.Errorf("got %q, want %q", got, marked)
		}
	}
	if utf16 := []byte("\xff\xfe<\x00p\x00>\x00"); !bytes.Equal(withProbe(utf16), utf16) {
		t.Error("a page in UTF-16 was changed")
	}
}

func FuzzProbeKeepsThePageAndItsLines(f *testing.F) {
	for _, page := range probedPages {
		f.Add([]byte(page))
	}
	f.Fuzz(func(t *testing.T, page []byte) {
		got := withProbe(page)
		if !bytes.Equal(bytes.Replace(got, []byte(probeTag), nil, 1), page) ||
			bytes.Count(got, []byte("\n")) != bytes.Count(page, []byte("\n")) {
			t.Errorf("%q became %q", page, got)
		}
	})
}
