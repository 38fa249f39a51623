package devserver

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

const manifestTimeout = 10 * time.Second

// DevServer is a server such as Vite's, which has the widget's files and reloads them itself.
// The installation gets its manifest, with empty pages.
type DevServer struct {
	base   *url.URL // with a final slash
	loaded string
}

// NewDevServer takes the URL of the folder that has the manifest.
func NewDevServer(address string) (*DevServer, error) {
	base, err := url.Parse(address)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" || base.User != nil {
		return nil, errors.New("this is not a dev server's URL; write one such as http://localhost:5173")
	}
	path := strings.TrimSuffix(strings.TrimSuffix(base.Path, "/index.html"), "/") + "/"
	return &DevServer{base: &url.URL{Scheme: base.Scheme, Host: base.Host, Path: path}}, nil
}

func (d *DevServer) String() string { return d.base.String() }

func (*DevServer) interval() time.Duration { return 400 * time.Millisecond }

func (d *DevServer) poll(ctx context.Context) (snapshot, bool) {
	manifest, err := d.fetchManifest(ctx)
	seen := fmt.Sprintln(string(manifest), err)
	if seen == d.loaded {
		return snapshot{}, false
	}
	d.loaded = seen
	if err != nil {
		return snapshot{err: err}, true
	}
	return packManifest(manifest), true
}

// direct uses no proxy from the environment, and follows no redirect.
var direct = &http.Transport{MaxIdleConnsPerHost: 8, IdleConnTimeout: time.Minute}

func (d *DevServer) fetchManifest(ctx context.Context) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, manifestTimeout)
	defer cancel()
	address := d.base.JoinPath(widget.ManifestName)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), http.NoBody)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	response, err := direct.RoundTrip(request)
	if err != nil {
		return nil, d.errNoAnswer(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || isPage(response) { // a router's page stands for any file that is missing
		return nil, fmt.Errorf("the dev server has no %s (it answers %d); put one where it is served, which for Vite is the folder public", address, response.StatusCode)
	}
	manifest, err := io.ReadAll(io.LimitReader(response.Body, widget.MaxManifestBytes+1))
	if err != nil {
		return nil, d.errNoAnswer(err)
	}
	return manifest, nil
}

// errNoAnswer leaves out any cause but a certificate's, since the others vary as a server starts and stops.
func (d *DevServer) errNoAnswer(cause error) error {
	if unverified, ok := errors.AsType[*tls.CertificateVerificationError](cause); ok {
		return fmt.Errorf("%s: %w; trust its certificate on this machine, or serve plain http", d.base, unverified)
	}
	return fmt.Errorf("nothing answers at %s; start the dev server, as with npm run dev, and the widget will appear", d.base)
}

func isPage(response *http.Response) bool {
	return strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), "text/html")
}

// packManifest makes a package of a manifest and an empty file for each entry that it may name.
func packManifest(manifest []byte) snapshot {
	var named struct {
		Kind, Entry string
		Contributes struct{ Panes []struct{ Entry string } }
	}
	_ = json.Unmarshal(widget.Text(manifest), &named) // Verify says what is wrong with it
	entry := cmp.Or(named.Entry, widget.DefaultEntry(named.Kind))
	contents := map[string][]byte{strings.TrimPrefix(entry, "./"): nil}
	for _, pane := range named.Contributes.Panes {
		contents[strings.TrimPrefix(pane.Entry, "./")] = nil
	}
	delete(contents, "")
	contents[widget.ManifestName] = manifest

	var files []widget.File
	for path, content := range contents {
		file, err := widget.HashFile(path, bytes.NewReader(content), int64(len(content)))
		if err != nil {
			return snapshot{err: err}
		}
		files = append(files, file)
	}
	pkg, err := widget.Verify(files, manifest, nil)
	if err != nil {
		return snapshot{err: err}
	}
	return pack(pkg, func(path string) ([]byte, error) { return contents[path], nil })
}
