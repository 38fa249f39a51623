package filecache

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"io"
	"strconv"
	"sync"
	"sync/atomic"
	"unique"

	"github.com/caddywidgets/caddy-widgets/internal/preload"
	"github.com/caddywidgets/caddy-widgets/normalize"
)

// Body is the content of a response, which never changes, with the compressed
// forms of it that have been asked for.
type Body struct {
	// ContentType follows from the file's name and, for a page, its encoding.
	ContentType string

	// These are in the struct itself because, with many files in use, each
	// pointer to follow is a miss in the processor's cache.
	tag        [20]byte
	encodings  *encodings // nil if it is not worth compressing
	plain      form
	compressed [codings]lazyForm // in the order of the encodings

	key *Key // if the cache was given it

	parsing sync.Once
	parsed  atomic.Pointer[preload.File]

	unread *io.SectionReader // in the place of plain, for a range
}

// form is a body in one content coding.
type form struct {
	bytes  []byte
	length string
}

// lazyForm is made when it is first asked for.
type lazyForm struct {
	made   atomic.Bool
	making sync.Mutex
	form
}

func newForm(content []byte) form {
	return form{content, strconv.Itoa(len(content))}
}

// NewBody prepares the content of the named file. A page is normalized if there is a runtime.
func NewBody(name string, content []byte, runtime *normalize.Runtime) (*Body, error) {
	contentType := TypeOf(name)
	if IsPage(name) {
		page, charset, err := preparePage(content, runtime)
		if err != nil {
			return nil, err
		}
		content = page
		if charset != "" {
			contentType = unique.Make(contentType + "; charset=" + charset).Value()
		}
	}
	digest := sha256.Sum256(content)
	body := &Body{ContentType: contentType, plain: newForm(content), encodings: encodingsFor(contentType, len(content))}
	base64.RawURLEncoding.Encode(body.tag[:], digest[:15])
	return body, nil
}

// Tag stands for the content, in characters that a URL may have.
func (b *Body) Tag() string { return string(b.tag[:]) }

// size is how many bytes the body holds, in all its forms.
func (b *Body) size() int {
	size := cap(b.plain.bytes)
	for i := range b.compressed {
		if compressed := &b.compressed[i]; compressed.made.Load() {
			size += cap(compressed.bytes)
		}
	}
	if parsed := b.parsed.Load(); parsed != nil {
		size += parsed.Size()
	}
	return size
}

func preparePage(content []byte, runtime *normalize.Runtime) (page []byte, charset string, err error) {
	if runtime != nil {
		return normalize.Bytes(content, normalize.Options{Runtime: *runtime})
	}
	// The page goes out as it is. One that would be converted declares its own encoding.
	if opened, err := normalize.Open(bytes.NewReader(content), normalize.Options{}); err == nil && opened.Verbatim {
		charset = opened.Charset
	}
	return content, charset, nil
}
