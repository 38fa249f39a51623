package compare

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func noise(seed byte, size int) string {
	data := make([]byte, size/2)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data) // it never fails
	return hex.EncodeToString(data)
}

func renamedPair(was, is string) (before, after files) {
	return files{"a-00000000.js": was}, files{"a-11111111.js": is}
}

// editedTwice has edits too far apart for a common start and end to explain.
func editedTwice(text string) (before, after files) {
	return renamedPair(text, text[:100]+"one"+text[100:len(text)-100]+"two"+text[len(text)-100:])
}

// hostile makes versions of about a size each, which are meant to be slow to compare.
var hostile = map[string]func(size int) (before, after files){
	"one repeated token": func(size int) (files, files) { return editedTwice(strings.Repeat("a;", size/2)) },
	"one repeated byte":  func(size int) (files, files) { return editedTwice(strings.Repeat("/", size)) },
	"begun addresses":    func(size int) (files, files) { return editedTwice(strings.Repeat("=//ws://", size/8)) },
	"no separators":      func(size int) (files, files) { return editedTwice(noise(1, size)) },
	"nothing in common":  func(size int) (files, files) { return renamedPair(noise(1, size), noise(2, size)) },
	"open templates":     func(size int) (files, files) { return editedTwice(strings.Repeat("`${", size/3)) },
	"reversed": func(size int) (files, files) {
		parts := strings.SplitAfter(minified(1, size/100, shortName), "}f")
		was := strings.Join(parts, "")
		slices.Reverse(parts)
		return renamedPair(was, strings.Join(parts, ""))
	},
	"every variable differs": func(size int) (files, files) {
		random := rand.New(rand.NewPCG(1, 1))
		anyName := func(int) string { return shortName(random.IntN(676)) }
		return renamedPair(minified(1, size/100, anyName), minified(1, size/100, anyName))
	},
	"near-identical renamed files": func(size int) (files, files) {
		before, after, shared := files{}, files{}, minified(1, 20, shortName)
		for i := range size / len(shared) {
			before[fmt.Sprintf("chunk-A%07d.js", i)] = fmt.Sprint(shared, "old", i)
			after[fmt.Sprintf("chunk-B%07d.js", i)] = fmt.Sprint(shared, "new", i)
		}
		return before, after
	},
}

func TestHostileFilesHideNothing(t *testing.T) {
	for name, versions := range hostile {
		t.Run(name, func(t *testing.T) {
			before, after := versions(40_000)
			for _, c := range wantNothingHidden(t, before, after) {
				if c.RenamedFrom == "" && c.RenamedTo == "" || name == "no separators" && c.Pieces != nil && c.Pieces.cost() > 1000 {
					t.Errorf("%.300v", c)
				}
			}
		})
	}
}

// BenchmarkHostile shows, by its bytes a second at two sizes, whether time is linear.
func BenchmarkHostile(b *testing.B) {
	for name, versions := range hostile {
		for _, size := range []int{400_000, 4_000_000} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				before, after := versions(size)
				was, is := before.version(), after.version()
				b.SetBytes(int64(size))
				for b.Loop() {
					if _, _, err := Versions(was, is, ""); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func TestADiffSearchesOnlySoMuchAndTheRestCanBeAskedFor(t *testing.T) {
	before, after, text := files{}, files{}, strings.Repeat(" ", mostForEdits/2-1)
	for _, name := range []string{"a.html", "b.html", "c.html"} {
		before[name], after[name] = text+"1", text+"2"
	}
	_, changes := compareFiles(t, before, after, "")
	_, alone := compareFiles(t, before, after, "c.html")
	if !changes["b.html"].IsShown() || changes["c.html"].IsShown() || !alone["c.html"].IsShown() {
		t.Errorf("got %.200v, and alone %.200v", changes, alone)
	}
}
