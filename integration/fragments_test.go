package integration_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	fragment  = "<tr><td>4</td></tr>"
	browserUA = "User-Agent: Mozilla/5.0"
)

var (
	documentRequests = [][]string{
		{"Accept: text/html"},
		{browserUA, "Sec-Fetch-Dest: iframe"},
		{browserUA, "Sec-Fetch-Dest: object"},
		{browserUA, "Upgrade-Insecure-Requests: 1"},
		{browserUA, "Sec-Fetch-Dest: empty", "Origin: https://host.test", "Accept: text/html"},
		{browserUA, "Origin: https://host.test", "Accept: text/html"},
	}
	fragmentRequests = [][]string{
		{browserUA, "Sec-Fetch-Dest: empty", "Accept: */*"},
		{browserUA, "Sec-Fetch-Dest: empty", "Accept: text/html, application/xhtml+xml"},
		{browserUA, "Sec-Fetch-Dest: empty", "Origin: null", "Accept: text/html"},
		{browserUA, "Sec-Fetch-Dest: empty", "Origin: https://host.test", "Accept: */*"},
		{browserUA, "Accept: text/html, */*; q=0.01"},
	}
)

func TestOnlyWhatIsShownAsADocumentIsNormalized(t *testing.T) {
	t.Parallel()
	app := upstream(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		w.Header().Set("Etag", `"row"`)
		http.ServeContent(w, r, "", time.Unix(1e9, 0), strings.NewReader(fragment))
	})
	dir := folderOf(t, files{"row.html": fragment})
	notes := newPackage("acme.notes").with(files{"row.html": fragment})
	s := serve(t, "header /*/saved/* Content-Disposition attachment\n"+
		block("handle /proxy/*", "remote_components", "reverse_proxy "+app)+
		block("handle /files/*", "rewrite * /row.html", "remote_components", "root * "+dir, "file_server")+
		block("handle /root/*", "rewrite * /row.html", fromRoot(dir))+
		block("handle", "remote_components", gateBlock(packageRoot(t, notes), notes.approveLine())))

	for _, path := range []string{"/proxy/row", "/files/row.html", "/root/row.html", s.addressOf(notes) + "row.html"} {
		pageTag := "If-None-Match: " + s.get(path).wantInBody(builtInTag).etag()
		fragmentTag := "If-None-Match: " + s.get(path, fragmentRequests[0]...).etag()
		for _, headers := range documentRequests {
			s.get(path, append(slices.Clip(headers), fragmentTag)...).wantStatus(http.StatusOK).wantInBody(builtInTag).wantInHeader("Vary", "Sec-Fetch-Dest")
			s.get(path, append(slices.Clip(headers), pageTag)...).wantStatus(http.StatusNotModified).wantInHeader("Vary", "Sec-Fetch-Dest")
		}
		for _, headers := range fragmentRequests {
			s.get(path, append(slices.Clip(headers), pageTag)...).wantStatus(http.StatusOK).wantBody(fragment).
				wantInHeader("Vary", "Sec-Fetch-Dest").wantInHeader(cspHeader, "sandbox")
			s.get(path, append(slices.Clip(headers), fragmentTag)...).wantStatus(http.StatusNotModified).wantInHeader("Vary", "Sec-Fetch-Dest")
			s.get(path, append(slices.Clip(headers), "Range: bytes=0-3")...).wantStatus(http.StatusPartialContent).wantBody("<tr>")
		}
	}
	s.do(http.MethodPost, "/proxy/row", browserUA, "Host: a.test", "Origin: http://a.test", "Accept: text/html").wantBody(fragment)
	for _, path := range []string{"/proxy/saved/row", "/files/saved/row.html", "/root/saved/row.html"} {
		s.get(path, browserUA, "Sec-Fetch-Dest: document").wantBody(fragment).wantPolicy(defaultCSP)
	}
}
