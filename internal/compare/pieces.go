package compare

import (
	"strings"
	"unicode/utf8"
)

const (
	// contextSize is how many bytes are shown on each side of an edit.
	contextSize = 60

	// Edits with fewer bytes than this between them are shown as one.
	leastGap = 16

	// longestWord is how far an edit is widened, so that it has whole words.
	longestWord = 24

	// editCost and nameCost are about what each takes in JSON, besides its text.
	editCost = 100
	nameCost = 6

	// Up to this cost, edits are few enough to read, and variables are left as they are.
	fewEdits = 2000
)

// Pieces is a change as a list of small edits, however long the file's lines are.
type Pieces struct {
	// Variables has the new name of each short variable that a minifier has renamed.
	// Edits are made to the old file after these are replaced, throughout and all at once.
	Variables map[string]string `json:"variables,omitempty"`

	Edits []Edit `json:"edits"`
}

// Edit replaces some text.
type Edit struct {
	Offset  int `json:"offset"` // of Removed in the old file, in bytes
	OldLine int `json:"old_line"`
	NewLine int `json:"new_line"`

	// Before and After are unchanged text on the same line.
	Before  string `json:"before"`
	Removed string `json:"removed"`
	Added   string `json:"added"`
	After   string `json:"after"`

	// OnlyVariables says that it only puts short variables in place of others. Terser makes
	// thousands of such edits, since it names variables scope by scope. They may still matter.
	OnlyVariables bool `json:"only_variables,omitempty"`

	newOffset int
}

func (p *Pieces) cost() (cost int) {
	for old, name := range p.Variables {
		cost += nameCost + len(old) + len(name)
	}
	for _, e := range p.Edits {
		cost += editCost + len(e.Before) + len(e.Removed) + len(e.Added) + len(e.After)
	}
	return cost
}

func piecesBetween(was, is string, isScript bool) *Pieces {
	pieces := &Pieces{Edits: editsBetween(was, is)}
	if !isScript || pieces.cost() <= fewEdits {
		return pieces
	}
	before, after := readScript(was), readScript(is)
	if variables := renamedVariables(before, after); len(variables) > 0 {
		// An edit shows more than a new name does, so names must save much to be worth it.
		renamed := before.renamed(variables)
		if fewer := (&Pieces{variables, editsBetween(renamed.source(), is)}); fewer.cost() < pieces.cost()/2 {
			pieces, before = fewer, renamed
		}
	}
	was, is = before.masked(), after.masked()
	for i, e := range pieces.Edits {
		pieces.Edits[i].OnlyVariables = sameButForNames(was[e.Offset:][:len(e.Removed)], is[e.newOffset:][:len(e.Added)])
	}
	return pieces
}

func editsBetween(was, is string) []Edit {
	edits := []Edit{}
	kept := keptRuns(was, is)
	oldLine, newLine := 1, 1
	for i, next := range kept[1:] {
		last := kept[i]
		before, after := was[last.old:][:last.size], was[next.old:][:next.size]
		e := Edit{Offset: last.old + last.size, newOffset: last.new + last.size, Before: lineEnd(before), After: lineStart(after)}
		e.Removed, e.Added = was[e.Offset:next.old], is[e.newOffset:next.new]
		lines := strings.Count(before, "\n")
		e.OldLine, e.NewLine = oldLine+lines, newLine+lines
		oldLine, newLine = e.OldLine+strings.Count(e.Removed, "\n"), e.NewLine+strings.Count(e.Added, "\n")
		if e.Removed != e.Added {
			edits = append(edits, e)
		}
	}
	return edits
}

// keptRuns returns the runs that are worth reading around, cut back to whole words.
// The first starts both texts and the last ends them, though either may be empty.
func keptRuns(was, is string) []run {
	kept, end := []run{{}}, run{old: len(was), new: len(is)}
	for _, r := range commonRuns(was, is) {
		text := was[r.old:][:r.size]
		isFirst, isLast := r.old == 0 && r.new == 0, r.old+r.size == len(was) && r.new+r.size == len(is)
		from, to := 0, len(text)
		for !isFirst && from < to && isWordByte(text[from]) && (from < longestWord || splitsRune(text, from)) {
			from++
		}
		for !isLast && from < to && isWordByte(text[to-1]) && (len(text)-to < longestWord || splitsRune(text, to)) {
			to--
		}
		switch r = (run{r.old + from, r.new + from, to - from}); {
		case isFirst:
			kept[0] = r
		case isLast:
			end = r
		case r.size >= leastGap:
			kept = append(kept, r)
		}
	}
	return append(kept, end)
}

func isWordByte(b byte) bool {
	return b >= utf8.RuneSelf || b == '_' || b == '$' || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}

func splitsRune(text string, at int) bool { return at < len(text) && !utf8.RuneStart(text[at]) }

// lineStart returns the first few characters of text's first line.
func lineStart(text string) string {
	size := min(len(text), contextSize)
	for size > 0 && splitsRune(text, size) {
		size--
	}
	line, _, _ := strings.Cut(text[:size], "\n")
	return line
}

// lineEnd returns the last few characters of text's last line.
func lineEnd(text string) string {
	at := max(0, len(text)-contextSize)
	for splitsRune(text, at) {
		at++
	}
	return text[at+strings.LastIndexByte(text[at:], '\n')+1:]
}
