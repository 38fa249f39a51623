package rig

import "testing"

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
