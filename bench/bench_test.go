package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAWrongAnswerIsNotTimed(t *testing.T) {
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/missing" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, "page")
	}))
	defer origin.Close()
	for name, c := range map[string]struct {
		server
		target
	}{
		"right":  {server{}, target{want: "page"}},
		"body":   {server{}, target{want: "other"}},
		"coding": {server{compresses: true}, target{want: "page"}},
		"status": {server{}, target{path: "/missing", want: "page"}},
		"no 304": {server{trial: trial{revalidates: true}}, target{want: "page"}},
	} {
		s := c.server
		s.ctx, s.http1, s.address, s.client = t.Context(), true, origin.Listener.Addr().String(), &http.Transport{}
		if _, _, err := s.verify(c.target); (err == nil) != (name == "right") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestRatiosAreMediansOfTheSameRounds(t *testing.T) {
	got := table(suite{name: "files", peers: []string{"stock"}}, []row{
		{name: "small", ours: []result{{rates: []float64{900, 30, 20}}, {rates: []float64{5, 5, 5}}}, peers: []result{{rates: []float64{10, 1, 10}}}},
		{name: "large", ours: []result{{sent: 7, rates: []float64{8, 12}}}, peers: []result{{sent: 9, rates: []float64{0.5, 0.5}}}},
	})
	for _, want := range []string{"| small | 30 / 5 | 30.0 / 0.50 |", "| large | 10 | 20.0 | 7 / 9 | ±45% |"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}
