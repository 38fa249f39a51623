package preload

import (
	"fmt"
	"strings"
)

// MaxProblems is how many problems of a page are told.
const MaxProblems = 10

// Problem is a fault of a page, in sentences that name the file and the remedy.
// The names in them are quoted, with any control characters escaped.
type Problem struct {
	Text string

	// StopsScripts is false if the page only loses styles.
	StopsScripts bool
}

// Package is a widget's files.
type Package struct {
	// Open returns the file with a name, or nil.
	Open func(name string) *File

	// BuiltIn returns the server's own file at a URL's path, or nil.
	BuiltIn func(path string) *File

	// HasOwnOrigin says that the package is at the root of an origin.
	HasOwnOrigin bool
}

// versionFolder stands for /<id>/<hash>/<key>/, in names that no package has.
const versionFolder = "/.id/.hash/.key/"

// Check returns the problems of one of the package's pages.
func (p Package) Check(name string) []Problem {
	page := p.Open(name)
	if page == nil {
		return nil
	}
	c := checker{Package: p, page: name, base: versionFolder}
	if p.HasOwnOrigin {
		c.base = "/"
	}
	place := Place{Page: escape(strings.NewReplacer("%", "%25", "?", "%3F", "#", "%23").Replace(c.base + name)), IgnoresBase: !p.HasOwnOrigin}
	w := walkFrom(page, Site{Place: place, Open: c.open})

	c.checkAbsolutePaths(w.loads)
	for _, l := range w.loads {
		c.checkLoad(l, w)
	}
	again := File{contentType: page.contentType, content: page.content} // a kept page holds no copy of its scripts
	again.readPage(func(script inlineScript) { c.checkScript(name, script) })
	return c.problems
}

type checker struct {
	Package
	page, base string

	problems []Problem
	cost     int
}

// open also finds a file that would be there if the package were at the root.
func (c *checker) open(path string) *File {
	file := c.Open(c.nameAt(path))
	if file == nil && !strings.HasPrefix(path, versionFolder) {
		return c.BuiltIn(path)
	}
	return file
}

func (c *checker) nameAt(path string) string {
	return strings.TrimPrefix(strings.TrimPrefix(path, c.base), "/")
}

func (c *checker) add(stopsScripts bool, format string, args ...any) {
	if len(c.problems) < MaxProblems {
		c.problems = append(c.problems, Problem{fmt.Sprintf(format, args...), stopsScripts})
	}
}

// checkAbsolutePaths tells of them together, since one setting of a build makes them all.
func (c *checker) checkAbsolutePaths(loads []*load) {
	const mostNamed = 3
	isOutside := func(l *load) bool {
		return l != nil && l.file != nil && !strings.HasPrefix(l.at.Path, c.base) && c.BuiltIn(l.at.Path) == nil
	}
	var paths []string
	stopsScripts := false
	for _, l := range loads {
		if isOutside(l) && !isOutside(l.from) {
			paths = append(paths, fmt.Sprintf("%.200q", l.at.Path))
			stopsScripts = stopsScripts || l.kind != style
		}
	}
	if len(paths) > mostNamed {
		paths = append(paths[:mostNamed], fmt.Sprintf("and %d more", len(paths)-mostNamed))
	}
	if len(paths) > 0 {
		c.add(stopsScripts, `%.200q loads files by absolute path (%s), which works only under own_origins. `+
			`Set own_origins in widget_approval, or build with a relative base, such as Vite's base: "./".`, c.page, strings.Join(paths, ", "))
	}
}

func (c *checker) checkLoad(l *load, w *walk) {
	from := c.page
	if l.from != nil {
		from = c.nameAt(l.from.at.Path)
	}
	tell := func(what string) {
		c.add(l.kind != style, "%.200q loads %.200q, which %s", from, l.address, what)
	}
	switch {
	case l.at.URL == nil:
		if !w.scriptMayAddMap {
			tell("is no address. Bundle it, start it with ./, or name it in an import map.")
		}
	case l.at.Host != "":
		tell("is on another origin, where a widget cannot reach. Put the file in the package.")
	case !l.at.isLocal():
	case l.file == nil:
		tell("is not in the package. Add the file, or correct its name and letter case.")
	case !l.file.canBe(l.kind) && l.kind == style:
		tell("is not served as a style sheet. End its name in .css.")
	case !l.file.canBe(l.kind):
		tell("is not served as a script. Build it, or end its name in .js.")
	case l.kind == classic, l.kind == module:
		c.checkScript(c.nameAt(l.at.Path), inlineScript{l.file.content, l.kind, 1})
	}
}

func (c *checker) checkScript(name string, script inlineScript) {
	if c.cost > maxCheckCost || len(c.problems) >= MaxProblems {
		return
	}
	fault, cost := checkSyntax(script.code, script.kind)
	c.cost += cost
	if fault != nil {
		quoted := fmt.Sprintf("%.100q", fault.message) // it has a part of the script
		c.add(true, "%.200q has a syntax error on line %d: %s.", name, script.line+fault.line-1, strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`))
	}
}
