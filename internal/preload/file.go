// Package preload finds what a page loads statically: its scripts and style
// sheets, and their imports at any depth. It names them in a Link header, so that
// a browser asks for all at once, and it tells an author which cannot load.
//
// The files are someone else's. Reading one takes time in proportion to its
// size, and what is not understood is left for the browser to find.
package preload

import (
	"bytes"
	"strings"
	"sync"
	"sync/atomic"
)

// The limits of one walk. Past them, a page loads as it would with no header.
const (
	maxFileBytes    = 8 << 20  // a larger file is named, but not read
	maxWalkBytes    = 32 << 20 // of all the files together
	maxReferences   = 1000     // in one file; and the files of one walk
	maxAddressBytes = 2048
)

// kind is what a file is loaded as.
type kind uint8

const (
	classic kind = iota
	module
	style
	data // a JSON or CSS module
)

// reference is one place where a file names another.
type reference struct {
	address string // as written
	kind    kind

	isSpecifier bool // an import map applies to it
	cors        bool
	isHint      bool // a <link> that only preloads it
	beforeBase  bool

	// noPreload says that a browser would not use a preloaded copy, or should not.
	noPreload bool
	// withCredentials is passed on to a module's imports.
	withCredentials bool
}

// File is what is known of one content. It is safe for concurrent use.
type File struct {
	contentType string
	content     []byte // nil if it is too large
	length      int

	references []reference
	// mentionsImportMap reports a script that may add one to its page.
	mentionsImportMap bool

	// These are for a page.
	base            *string
	importMap       importMap
	forbidsPreloads bool
	walking         sync.Mutex
	latest          atomic.Pointer[list]
}

// Parse reads a file that is served with contentType. The content, which must
// not change afterwards, is nil for a file that is not at hand.
func Parse(contentType string, content []byte) *File {
	f := &File{contentType: contentType, length: len(content)}
	if len(content) > maxFileBytes {
		return f
	}
	f.content = content
	switch {
	case strings.HasPrefix(contentType, "text/html"):
		f.readPage(nil)
	case f.canBe(style):
		f.add(styleImports(content)...)
	case f.canBe(module):
		f.add(scriptImports(content)...)
		f.mentionsImportMap = mentionsImportMap(content)
	}
	return f
}

// Size is about how many bytes f holds besides its content.
func (f *File) Size() int {
	const perEntry = 64
	size := 4 * perEntry
	if len(f.references) > 0 {
		size += maxHeaderBytes
	}
	for _, ref := range f.references {
		size += perEntry + len(ref.address)
	}
	for _, rule := range f.importMap.rules {
		size += perEntry + len(rule.scope) + len(rule.from) + len(rule.to)
	}
	return size
}

// canBe reports whether a browser accepts f's type, under nosniff.
func (f *File) canBe(k kind) bool {
	switch k {
	case style:
		return strings.HasPrefix(f.contentType, "text/css")
	case data:
		return true
	default:
		return strings.HasPrefix(f.contentType, "text/javascript")
	}
}

func (f *File) add(references ...reference) {
	for _, ref := range references {
		if ref.address != "" && len(ref.address) <= maxAddressBytes && len(f.references) < maxReferences {
			f.references = append(f.references, ref)
		}
	}
}

func mentionsImportMap(code []byte) bool { return bytes.Contains(code, []byte("importmap")) }
