package gate

import (
	"fmt"
	"strings"
	"testing"
)

func TestManyEditsAreShownOneByOne(t *testing.T) {
	const lines, every = 2000, 10
	script := func(edit string) tree {
		var text []byte
		for i := range lines {
			if text = fmt.Appendf(text, "run(%d)", i); i%every == 0 {
				text = append(text, edit...)
			}
			text = append(text, '\n')
		}
		return tree{read: func(string) ([]byte, error) { return text, nil }}
	}
	change := FileChange{Path: "app.js", Status: "edited"}
	err := change.compareLines(script(""), script(" // edited"))
	if removed := strings.Count(change.Diff, "\n-run"); err != nil || removed != lines/every {
		t.Errorf("%d lines are shown as removed, want %d: %v", removed, lines/every, err)
	}
}
