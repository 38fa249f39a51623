package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestARunWithFailuresHasNoRate(t *testing.T) {
	const good = "Requests/sec:   1234.50\n"
	if rate, err := parseRate(good); rate != 1234.5 || err != nil {
		t.Errorf("a good run gave %v, %v", rate, err)
	}
	for _, report := range []string{
		"  Non-2xx or 3xx responses: 7\n" + good,
		"  Socket errors: connect 0, read 3, write 0, timeout 0\n" + good,
		"Requests/sec:      0.00\n",
	} {
		if _, err := parseRate(report); err == nil {
			t.Errorf("%q was accepted", report)
		}
	}
}

func TestAWrongAnswerIsNotTimed(t *testing.T) {
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/missing" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, "page")
	}))
	defer origin.Close()
	for name, s := range map[string]server{
		"right":  {url: origin.URL, want: "page"},
		"body":   {url: origin.URL, want: "other"},
		"coding": {url: origin.URL, want: "page", coding: "gzip"},
		"status": {url: origin.URL + "/missing", want: "page"},
	} {
		if _, err := s.verify(t.Context()); (err == nil) != (name == "right") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestRatiosAreOfMediansOnTheSamePage(t *testing.T) {
	got := table([]row{
		{size: "small", server: "ours", rates: []float64{900, 30, 20}},
		{size: "small", server: "theirs", peer: "stock", rates: []float64{10}},
		{size: "large", server: "ours", rates: []float64{8, 12}},
		{size: "large", server: "theirs", peer: "stock", rates: []float64{2}},
	})
	for _, want := range []string{"| small | ours | 0 | 30 | 20 to 900 | 3.00x |", "| large | ours | 0 | 10 | 8 to 12 | 5.00x |"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}
