package widgets

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"
)

// grammar is the subdirectives of a block, by name.
type grammar map[string]subdirective

type subdirective struct {
	form        string // its arguments, as errors show them
	least, most int
	repeatable  bool
	hasBlock    bool // which set reads
	set         func(args []string) error
}

// text is a subdirective with one argument, which check may refuse.
func text(form string, value *string, check func(string) error) subdirective {
	return subdirective{form: form, least: 1, most: 1, set: func(args []string) error {
		if *value = args[0]; check != nil {
			return check(args[0])
		}
		return nil
	}}
}

func flag(set func()) subdirective {
	return subdirective{set: func([]string) error { set(); return nil }}
}

// toggle is a subdirective that is on or off. Its name alone means on.
func toggle(name string, value **bool) subdirective {
	return subdirective{form: "on|off", most: 1, set: func(args []string) error {
		on := len(args) == 0 || strings.EqualFold(args[0], "on")
		if !on && !strings.EqualFold(args[0], "off") {
			return fmt.Errorf("%s %q is not understood; write %[1]s on|off", name, args[0])
		}
		*value = &on
		return nil
	}}
}

func (g grammar) with(more grammar) grammar {
	maps.Copy(g, more)
	return g
}

func (g grammar) parseDirective(d *caddyfile.Dispenser) error {
	d.Next()
	if directive := d.Val(); d.NextArg() {
		return d.Errf("%s takes no argument but a matcher, so %q is not understood; for a folder write root <dir> inside its block", directive, d.Val())
	}
	if err := g.parseBlock(d); err != nil {
		return err
	}
	if d.Next() { // it follows the brace of an empty block
		return d.WrapErr(errSharedBrace)
	}
	return nil
}

// Caddy's dispenser misses a closing brace that shares its line. The lines after
// it would go to the wrong block, or be dropped.
var errSharedBrace = errors.New("a closing brace shares its line; put it on a line of its own")

func followsClosingBrace(d *caddyfile.Dispenser) bool {
	file, line := d.File(), d.Line()
	d.Prev()
	defer d.Next()
	return d.Val() == "}" && d.File() == file && d.Line() == line
}

func (g grammar) parseBlock(d *caddyfile.Dispenser) error {
	seen := map[string]bool{}
	for nesting := d.Nesting(); d.NextBlock(nesting); {
		name, line := d.Val(), d.Token()
		sub, known := g[name]
		afterBrace := followsClosingBrace(d)
		args := d.RemainingArgs()
		usage := strings.TrimSpace(name + " " + sub.form)
		var err error
		switch {
		case afterBrace || name == "}" || slices.Contains(args, "}"):
			err = errSharedBrace
		case !known:
			err = fmt.Errorf("%q is not a subdirective here; use one of %s", name, strings.Join(slices.Sorted(maps.Keys(g)), ", "))
		case len(args) < sub.least || len(args) > sub.most:
			err = fmt.Errorf("%s has the wrong number of arguments; write %s", name, usage)
		case slices.Contains(args, ""):
			err = fmt.Errorf("%s has an empty argument, perhaps from a variable that is not set; write %s", name, usage)
		case seen[name] && !sub.repeatable:
			err = fmt.Errorf("%s is given twice; keep one", name)
		case !sub.hasBlock && d.NextBlock(d.Nesting()):
			err = fmt.Errorf("%s takes no block; write %s", name, usage)
		default:
			err = sub.set(args)
		}
		if err != nil {
			return errorAt(line, err)
		}
		seen[name] = true
	}
	return nil
}

// placedError is an error that names its file and line.
type placedError struct{ error }

func errorAt(line caddyfile.Token, err error) error {
	if placed, ok := err.(placedError); ok { //nolint:errorlint // it comes straight from an inner block
		return placed
	}
	d := caddyfile.NewDispenser([]caddyfile.Token{line})
	d.Next()
	return placedError{d.WrapErr(err)}
}
