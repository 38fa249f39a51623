package store

import (
	"slices"
	"testing"
)

// A page that is accepted is written back, so its header must stay as it is.
func FuzzTreePage(f *testing.F) {
	f.Add([]byte{5, 0, 0, 0, 1, 0, 16, 0, 0, 0, 0, 3, 0, 16, 7, 7, 0, 0, 0, 4, 1})
	f.Add([]byte{13, 0, 0, 0, 0, 0, 12, 0, 7, 7, 7, 7})
	f.Fuzz(func(t *testing.T, page []byte) {
		unallocated, children, ok := parseTreePage(page)
		clear(unallocated)
		if again, same, stillOK := parseTreePage(page); stillOK != ok || len(again) != len(unallocated) || !slices.Equal(children, same) {
			t.Fatalf("clearing %d bytes changed how the page reads", len(unallocated))
		}
	})
}
