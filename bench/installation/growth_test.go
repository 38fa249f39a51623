package main

import (
	"strings"
	"testing"
)

func TestGrowthShowsTheWorstInputAndMissesNoInterface(t *testing.T) {
	timings := map[string][]timing{"hash": {{input{unit: "files", usual: 5}, 40, 80}, {input{unit: "MB", usual: 1}, 2, 60}}}
	const want = "| hash | 1 MB | 2.0 | 60.0 | 30.0x |\n"
	if got, err := growthTable([]string{"hash"}, timings); err != nil || !strings.HasSuffix(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := growthTable([]string{"hash", "pack"}, timings); err == nil {
		t.Error("a command without a timing was left out")
	}
}
