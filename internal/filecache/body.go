package filecache

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/caddywidgets/caddy-widgets/normalize"
)

// Body is the content of a response, which never changes, with the compressed
// forms of it that have been asked for.
type Body struct {
	// ContentType follows from the file's name and, for a page, its encoding.
	ContentType string

	plain form
	tag   string
	menu  *menu // nil if it is not worth compressing

	compressing [codings]sync.Mutex
	compressed  [codings]atomic.Pointer[form] // in the order of the menu

	key *Key // if the cache was given it
}

// form is a body in one content coding.
type form struct {
	bytes  []byte
	length string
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
		if content = page; charset != "" {
			contentType += "; charset=" + charset
		}
	}
	digest := sha256.Sum256(content)
	return &Body{
		ContentType: contentType,
		plain:       newForm(content),
		tag:         base64.RawURLEncoding.EncodeToString(digest[:15]),
		menu:        menuFor(contentType, len(content)),
	}, nil
}

// size is how many bytes the body holds, in all its forms.
func (b *Body) size() int {
	size := cap(b.plain.bytes)
	for i := range b.compressed {
		if compressed := b.compressed[i].Load(); compressed != nil {
			size += cap(compressed.bytes)
		}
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
