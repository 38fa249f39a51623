package compare

import (
	"hash/fnv"
	"path"
	"regexp"
	"strings"
)

// A bundler puts a hash of each file in its name, so an edited file is a removed and an added one.

// hashInName finds the hashes that Vite, esbuild, Rollup, Parcel and webpack write.
var hashInName = regexp.MustCompile(`[-.]([\w-]{8}|[0-9a-f]{9,})((?:\.\w+)+)$`)

const (
	sketchSize = 32

	// Each feature of a file leads to this many candidates at most, which keeps the time linear.
	candidatesPerFeature = 2

	// A name that differs only by its hash counts as much as this share of the words.
	nameWeight = 0.3
)

// sketch is what a file is known by when it has another name.
type sketch struct {
	*Change
	file     *File
	name     string             // without its hash
	words    [sketchSize]uint64 // a MinHash: the least hash of a word in each of so many classes, or 0
	isPaired bool
}

func sketchOf(change *Change, file *File, version Version) (*sketch, error) {
	s := &sketch{Change: change, file: file, name: hashInName.ReplaceAllString(file.Path, "$2")}
	if file.Size > mostForEdits {
		return s, nil
	}
	text, err := version.Read(file.Path)
	hash := fnv.New64a()
	for at, start := 0, 0; at <= len(text); at++ {
		if at < len(text) && isWordByte(text[at]) && at-start < longestWord {
			continue
		}
		// A minifier may have changed every shorter word.
		if at-start > longestShortName {
			hash.Reset()
			hash.Write([]byte(text[start:at]))
			sum := hash.Sum64()
			if least := &s.words[sum%sketchSize]; *least == 0 || sum < *least {
				*least = sum
			}
		}
		start = at + 1
	}
	return s, err
}

// features are what a file shares with those that may be like it. Only files of one
// type are paired, so that what was approved as a picture cannot become a script unseen.
func (s *sketch) features() []any {
	type feature struct {
		extension string
		value     any
	}
	extension := strings.ToLower(path.Ext(s.Path))
	features := []any{feature{extension, s.file.Digest}, feature{extension, s.name}}
	for _, word := range s.words {
		if word != 0 {
			features = append(features, feature{extension, word})
		}
	}
	return features
}

// likeness is the share of their words that two files have in common, and more for a like name or the same bytes.
func (s *sketch) likeness(other *sketch) float64 {
	var shared, all float64
	for i, word := range s.words {
		if word != 0 || other.words[i] != 0 {
			all++
		}
		if word != 0 && word == other.words[i] {
			shared++
		}
	}
	likeness := shared / max(all, 1)
	if s.name == other.name {
		likeness += nameWeight
	}
	if s.file.Digest == other.file.Digest {
		likeness += 2
	}
	return likeness
}

// pairRenamed gives each added file the removed one that is most like it, if any is.
func pairRenamed(before, after Version, changes []Change) error {
	var added []*sketch
	removed := map[any][]*sketch{}
	for i := range changes {
		if c := &changes[i]; c.new == nil && !c.old.Secret && before.Read != nil {
			s, err := sketchOf(c, c.old, before)
			if err != nil {
				return err
			}
			for _, feature := range s.features() {
				removed[feature] = append(removed[feature], s)
			}
		}
	}
	for i := range changes {
		if c := &changes[i]; c.old == nil && !c.new.Secret && len(removed) > 0 {
			s, err := sketchOf(c, c.new, after)
			if err != nil {
				return err
			}
			added = append(added, s)
		}
	}
	// The surest pairs come first, so that a new file does not take the partner of a renamed one.
	for _, least := range []float64{2, 1, 0.7, nameWeight} {
		for _, s := range added {
			if old := s.mostAlike(removed, least); old != nil {
				s.isPaired, old.isPaired = true, true
				s.RenamedFrom, s.old, old.RenamedTo = old.Path, old.file, s.Path
			}
		}
	}
	return nil
}

func (s *sketch) mostAlike(removed map[any][]*sketch, least float64) (best *sketch) {
	if s.isPaired {
		return nil
	}
	for _, feature := range s.features() {
		candidates := removed[feature]
		for len(candidates) > 0 && candidates[0].isPaired {
			candidates = candidates[1:]
			removed[feature] = candidates
		}
		for _, old := range candidates[:min(len(candidates), candidatesPerFeature)] {
			if likeness := s.likeness(old); !old.isPaired && (likeness > least || likeness == least && best == nil) {
				best, least = old, likeness
			}
		}
	}
	return best
}
