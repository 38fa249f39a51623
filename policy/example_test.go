package policy_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/caddywidgets/caddy-widgets/policy"
)

func Example() {
	p, err := policy.New(policy.Settings{FrameAncestors: []string{"https://chat.example"}}, policy.Options{})
	if err != nil {
		log.Fatal(err)
	}
	handler := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		p.For(r).Apply(w.Header())
		if p.Refuses(r) {
			http.Error(w, "service workers are not allowed", http.StatusForbidden)
			return
		}
		p.Share(w.Header(), r, policy.Folder)
		http.ServeFile(w, r, "index.html")
	}

	w, r := httptest.NewRecorder(), &http.Request{Header: http.Header{"Service-Worker": {"script"}}}
	handler(w, r)
	fmt.Println(w.Code, w.Header().Get("Connection-Allowlist"))
	// Output: 403 (response-origin);redirects=allow
}

func ExampleNew() {
	p, err := policy.New(policy.Settings{Network: []string{"wss://live.example"}}, policy.Options{})
	if err != nil {
		log.Fatal(err)
	}
	h := http.Header{}
	p.Apply(h)
	fmt.Println(strings.ReplaceAll(h.Get("Content-Security-Policy"), "; ", "\n"))
	fmt.Println(h.Get("Connection-Allowlist"))
	// Output:
	// default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:
	// connect-src wss://live.example data: blob:
	// frame-src 'none'
	// form-action 'none'
	// object-src 'none'
	// sandbox allow-scripts allow-forms allow-same-origin
	// (response-origin "https://live.example")
}

func ExampleParseOrigin() {
	origin, err := policy.ParseOrigin("HTTPS://München.example:443/")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(origin)
	// Output: https://xn--mnchen-3ya.example
}

func ExampleWidget_Confine() {
	widgets, err := policy.NewWidget([]string{"https://chat.example"}, policy.Options{})
	if err != nil {
		log.Fatal(err)
	}
	version := policy.Location{Origin: policy.Origin{Scheme: "https", Host: "widgets.example"}, Path: "/acme.notes/v1/"}
	h := http.Header{}
	widgets.Confine([]policy.Location{version}, nil).Apply(h)
	fmt.Println(strings.ReplaceAll(h.Get("Content-Security-Policy"), "; ", "\n"))
	// Output:
	// default-src https://widgets.example/acme.notes/v1/ 'unsafe-inline' 'unsafe-eval' data: blob:
	// frame-src https://widgets.example/acme.notes/v1/
	// connect-src https://widgets.example/acme.notes/v1/ data: blob:
	// form-action 'none'
	// object-src 'none'
	// base-uri 'none'
	// sandbox allow-scripts allow-forms allow-downloads
	// frame-ancestors https://chat.example
}
