package folder

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/caddywidgets/caddy-widgets/internal/filecache"
	"github.com/caddywidgets/caddy-widgets/internal/stamp"
	"github.com/caddywidgets/caddy-widgets/normalize"
)

const indexName = "index.html"

// File is what a request's path leads to.
type File struct {
	// Body is nil for a file that the cache has no room for; see [File.Stream].
	Body *filecache.Body

	// NeedsSlash reports the index of a directory that was named without a final slash.
	NeedsSlash bool

	folder Folder
	name   string
}

// Find returns the file at a URL's path, or fs.ErrNotExist. If the file is in
// the cache, that costs one stat. A page is normalized with runtime, unless asWritten.
func (f Folder) Find(ctx context.Context, urlPath string, cache *filecache.Cache, runtime *normalize.Runtime, asWritten bool) (File, error) {
	file := File{folder: f, name: path.Clean("/" + urlPath)[1:]}
	if file.name == "" || strings.HasSuffix(urlPath, "/") {
		file.name = path.Join(file.name, indexName)
	}
	key, err := file.stat()
	if err == nil && key.Stamp.IsDir && !strings.HasSuffix(urlPath, "/") {
		file.name, file.NeedsSlash = path.Join(file.name, indexName), true
		key, err = file.stat()
	}
	if err != nil || !key.Stamp.IsRegular {
		return File{}, asMissing(err)
	}
	key.Runtime, key.AsWritten = runtime, asWritten && filecache.IsPage(file.name)
	file.Body, err = file.load(ctx, cache, key)
	return file, err
}

// HoldsBack reports that something is at a URL's path, and is not published.
func (f Folder) HoldsBack(urlPath string) bool {
	name := path.Clean("/" + urlPath)[1:]
	if _, err := os.Lstat(filepath.Join(f.Dir, name)); name == "" || err != nil {
		return false
	}
	file, err := f.Open(name)
	if err == nil {
		_ = file.Close()
	}
	return err != nil
}

// stat follows links anywhere. That is safe: it only picks among bodies that
// were read through Folder.Open.
func (f File) stat() (key filecache.Key, err error) {
	local, err := filepath.Localize(f.name)
	if err != nil || isPrivate(f.name) {
		return key, fs.ErrNotExist
	}
	key.Dir, key.Name = f.folder.Dir, f.name
	key.Stamp, err = stamp.OfPath(f.folder.Dir + string(filepath.Separator) + local)
	return key, err
}

var errChanging = errors.New("the file is being changed")

// load returns nil for a file that is better streamed.
func (f File) load(ctx context.Context, cache *filecache.Cache, key filecache.Key) (*filecache.Body, error) {
	if body := cache.Held(key); body != nil {
		return body, nil
	}
	fits := cache.Fits(key.Stamp.Size)
	admitted := fits && cache.Admits(key)
	if !fits || !admitted && !filecache.IsCompressible(filecache.TypeOf(f.name)) {
		return nil, nil //nolint:nilnil // as documented
	}
	if found := key.Stamp; found.Settled() {
		body, err := cache.Load(ctx, key, admitted, func() ([]byte, error) {
			content, after, err := f.read(cache)
			if err == nil && after != found {
				return nil, errChanging
			}
			return content, err
		})
		if !errors.Is(err, errChanging) {
			return body, err
		}
	}

	// Only its content can tell whether this file is one that was seen before.
	content, _, err := f.read(cache)
	if content == nil {
		return nil, err
	}
	key.Stamp, key.Digest = stamp.Stamp{}, sha256.Sum256(content)
	return cache.File(ctx, key, func() ([]byte, error) { return content, nil })
}

// read returns the file's content, or nil if it does not fit the cache, and its stamp afterwards.
func (f File) read(cache *filecache.Cache) ([]byte, stamp.Stamp, error) {
	file, err := f.folder.Open(f.name)
	if err != nil {
		return nil, stamp.Stamp{}, err
	}
	defer file.Close()
	before, err := stamp.OfFile(file)
	if err != nil || !cache.Fits(before.Size) {
		return nil, before, err
	}
	content, err := ReadUpTo(file, before.Size)
	if err != nil {
		return nil, before, err
	}
	after, err := stamp.OfFile(file)
	return content, after, err
}

// ReadUpTo reads a file of known size in one allocation. A file that has
// shrunk meanwhile gives what it has.
func ReadUpTo(file io.Reader, size int64) ([]byte, error) {
	content := make([]byte, size)
	n, err := io.ReadFull(file, content)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return content[:n], err
}

// IsPage reports whether the file's name makes it HTML.
func (f File) IsPage() bool { return filecache.IsPage(f.name) }

// ContentType is that of the file as it is sent.
func (f File) ContentType() string {
	if f.Body != nil {
		return f.Body.ContentType
	}
	return filecache.TypeOf(f.name)
}

// Stream sends the file from disk, as it is. The version goes into the ETag.
func (f File) Stream(w http.ResponseWriter, r *http.Request, version string) error {
	file, err := f.folder.Open(f.name)
	if err != nil {
		return err
	}
	defer file.Close()
	now, err := stamp.OfFile(file)
	if err != nil {
		return err
	}
	if now.Settled() {
		w.Header().Set("Etag", fmt.Sprintf(`"%.15x"`, sha256.Sum256(fmt.Append(nil, now, version))))
	}
	if w.Header().Get("Cache-Control") == "" {
		w.Header().Set("Cache-Control", "no-cache")
	}
	http.ServeContent(pooledWriter{w}, r, "", time.Time{}, file)
	return nil
}

// pooledWriter makes io.Copy copy as [filecache.Copy] does.
type pooledWriter struct{ http.ResponseWriter }

func (w pooledWriter) ReadFrom(src io.Reader) (int64, error) {
	return filecache.Copy(w.ResponseWriter, src)
}
