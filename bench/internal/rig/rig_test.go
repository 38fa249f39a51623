package rig

import (
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestARunWithWrongAnswersHasNoRate(t *testing.T) {
	const good = `requests: 500 total, 504 started, 500 done, 500 succeeded, 0 failed, 0 errored, 0 timeout
status codes: 501 2xx, 0 3xx, 0 4xx, 0 5xx
traffic: 68.36KB (70000) total, 9.77KB (10000) headers (space savings 95.00%), 48.88KB (50050) data`
	load := Load{Connections: 2, Streams: 2, Duration: time.Second / 2, Status: http.StatusOK, BodySize: 100}
	if rate, err := load.parseRate(good); rate != 1000 || err != nil {
		t.Errorf("a good run gave %v, %v", rate, err)
	}
	for right, wrong := range map[string]string{
		"0 failed": "1 failed", "0 errored": "1 errored", " 0 3xx": " 1 3xx", "0 4xx": "1 4xx", "0 5xx": "1 5xx",
		"(50050)": "(40000)", "50050": "60000", "500 succeeded": "0 succeeded",
	} {
		if _, err := load.parseRate(strings.Replace(good, right, wrong, 1)); err == nil {
			t.Errorf("a run with %s was accepted", wrong)
		}
	}
	load.Status = http.StatusNotModified
	if _, err := load.parseRate(good); err == nil {
		t.Error("a 200 passed for a 304")
	}
}
