package compare

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// A minifier hands out short names by how often each variable is used, so one
// more variable can rename thousands. This file finds that renaming.

func (s script) source() string { return s.write(func(name string) string { return name }) }

// masked is the source with a NUL for each byte of a variable.
func (s script) masked() string {
	return s.write(func(name string) string {
		if s.isGlobal[name] {
			return name
		}
		return strings.Repeat("\x00", len(name))
	})
}

func (s script) write(spell func(name string) string) string {
	var source strings.Builder
	copied := 0
	for _, use := range s.uses {
		source.WriteString(s.skeleton[copied:use.at])
		source.WriteString(use.spelled(spell(use.name)))
		copied = use.at
	}
	return source.String() + s.skeleton[copied:]
}

var oneNULForEach = strings.NewReplacer("\x00\x00\x00", "\x00", "\x00\x00", "\x00")

// sameButForNames compares two parts of masked scripts.
func sameButForNames(was, is string) bool {
	return oneNULForEach.Replace(was) == oneNULForEach.Replace(is)
}

func (s script) renamed(names map[string]string) script {
	s.uses = slices.Clone(s.uses)
	for i, use := range s.uses {
		s.uses[i].name = cmp.Or(names[use.name], use.name)
	}
	return s
}

type renaming struct{ from, to string }

// countRenamings counts which name stands in place of which, where two scripts are otherwise alike.
func countRenamings(was, is script) map[renaming]int {
	counts := map[renaming]int{}
	old, uses := was.uses, is.uses
	for _, r := range commonRuns(was.skeleton, is.skeleton) {
		for len(old) > 0 && len(uses) > 0 && old[0].at < r.old+r.size && uses[0].at < r.new+r.size {
			switch a, b := old[0].at-r.old, uses[0].at-r.new; {
			case a <= 0 || a < b:
				old = old[1:]
			case b < a:
				uses = uses[1:]
			default:
				counts[renaming{old[0].name, uses[0].name}]++
				old, uses = old[1:], uses[1:]
			}
		}
	}
	return counts
}

// renamedVariables returns the renaming that explains the most. No two variables get one name,
// so code that uses one variable in place of another is still an edit.
func renamedVariables(was, is script) map[string]string {
	counts := countRenamings(was, is)
	names, sources := map[string]string{}, map[string]string{}
	for _, s := range []script{was, is} {
		for name, isGlobal := range s.isGlobal {
			if isGlobal {
				names[name], sources[name] = name, name
			}
		}
	}
	for _, r := range slices.SortedFunc(maps.Keys(counts), func(a, b renaming) int {
		return cmp.Or(counts[b]-counts[a], strings.Compare(a.from, b.from), strings.Compare(a.to, b.to))
	}) {
		if names[r.from] == "" && sources[r.to] == "" {
			names[r.from], sources[r.to] = r.to, r.from
		}
	}
	// A variable whose name has been taken, and which has no new one, gets one that has been given up.
	for _, use := range was.uses {
		if names[use.name] == "" && sources[use.name] != "" {
			free := use.name
			for sources[free] != "" {
				free = sources[free]
			}
			names[use.name] = free
		}
	}
	maps.DeleteFunc(names, func(from, to string) bool { return from == to })
	return names
}
