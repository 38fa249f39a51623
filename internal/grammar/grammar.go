// Package grammar reads a Caddyfile block by a table of its subdirectives, and
// names the line and the accepted form of each mistake.
package grammar

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"
	"github.com/dustin/go-humanize"
)

// Block is the subdirectives of a block, by name.
type Block map[string]Subdirective

// Subdirective says how one line of a block is read.
type Subdirective struct {
	Usage            string // its arguments, as errors show them
	MinArgs, MaxArgs int
	Repeatable       bool
	HasBlock         bool // which Set reads
	Set              func(args []string) error
}

// Text is a subdirective with one argument, which check may refuse.
func Text(usage string, value *string, check func(string) error) Subdirective {
	return Subdirective{Usage: usage, MinArgs: 1, MaxArgs: 1, Set: func(args []string) error {
		*value = args[0]
		if check != nil {
			return check(args[0])
		}
		return nil
	}}
}

// Size is a subdirective whose argument is a number of bytes, written as example is.
func Size[T int64 | uint64](name, example string, value *T) Subdirective {
	return Text("<size>", new(string), func(text string) error {
		size, err := humanize.ParseBytes(text)
		if err != nil || size == 0 || size > math.MaxInt64 {
			return fmt.Errorf("%s %q is not a size above zero; write one such as %s", name, text, example)
		}
		*value = T(size)
		return nil
	})
}

// Flag is a subdirective with no argument.
func Flag(set func()) Subdirective {
	return Subdirective{Set: func([]string) error { set(); return nil }}
}

// Toggle is a subdirective that is on or off. Its name alone means on.
func Toggle(name string, value **bool) Subdirective {
	return Subdirective{Usage: "on|off", MaxArgs: 1, Set: func(args []string) error {
		on := len(args) == 0 || strings.EqualFold(args[0], "on")
		if !on && !strings.EqualFold(args[0], "off") {
			return fmt.Errorf("%s %q is not understood; write %[1]s on|off", name, args[0])
		}
		*value = &on
		return nil
	}}
}

// With adds more subdirectives to g.
func (g Block) With(more Block) Block {
	maps.Copy(g, more)
	return g
}

// ParseDirective reads a directive that has no argument but its block.
func (g Block) ParseDirective(d *caddyfile.Dispenser) error {
	d.Next()
	if directive := d.Val(); d.NextArg() {
		return d.Errf("%s takes no argument but a matcher, so %q is not understood; for a folder write root <dir> inside its block", directive, d.Val())
	}
	if err := g.ParseBlock(d); err != nil {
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

// ParseBlock reads the block that opens on the current line.
func (g Block) ParseBlock(d *caddyfile.Dispenser) error {
	seen := map[string]bool{}
	for nesting := d.Nesting(); d.NextBlock(nesting); {
		name, line := d.Val(), d.Token()
		sub, known := g[name]
		afterBrace := followsClosingBrace(d)
		args := d.RemainingArgs()
		usage := strings.TrimSpace(name + " " + sub.Usage)
		var err error
		switch {
		case afterBrace || name == "}" || slices.Contains(args, "}"):
			err = errSharedBrace
		case !known:
			err = fmt.Errorf("%q is not a subdirective here; use one of %s", name, strings.Join(slices.Sorted(maps.Keys(g)), ", "))
		case len(args) < sub.MinArgs || len(args) > sub.MaxArgs:
			err = fmt.Errorf("%s has the wrong number of arguments; write %s", name, usage)
		case slices.Contains(args, ""):
			err = fmt.Errorf("%s has an empty argument, perhaps from a variable that is not set; write %s", name, usage)
		case seen[name] && !sub.Repeatable:
			err = fmt.Errorf("%s is given twice; keep one", name)
		case !sub.HasBlock && d.NextBlock(d.Nesting()):
			err = fmt.Errorf("%s takes no block; write %s", name, usage)
		default:
			err = sub.Set(args)
		}
		if err != nil {
			return ErrorAt(line, err)
		}
		seen[name] = true
	}
	return nil
}

// placedError is an error that names its file and line.
type placedError struct{ error }

// ErrorAt gives err the file and line of a token, unless it has them.
func ErrorAt(line caddyfile.Token, err error) error {
	if placed, ok := err.(placedError); ok { //nolint:errorlint // it comes straight from an inner block
		return placed
	}
	d := caddyfile.NewDispenser([]caddyfile.Token{line})
	d.Next()
	return placedError{d.WrapErr(err)}
}
