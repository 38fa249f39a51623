package main

import (
	"testing"
	"time"
)

func TestCPUTimeIsUserPlusSystem(t *testing.T) {
	const stat = "4242 (a) b) S 1 4242 4242 0 -1 4194560 900 0 7 0 120 35 3 4 20 0 9 0"
	if got, err := parseCPUTime(stat); got != 1550*time.Millisecond || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := parseCPUTime("4242 (a) S 1"); err == nil {
		t.Error("a short line was accepted")
	}
}
