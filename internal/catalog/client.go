package catalog

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"time"

	"github.com/caddywidgets/caddy-widgets/internal/widget"
	"github.com/caddywidgets/caddy-widgets/policy"
)

const (
	maxSignatureBytes = 1 << 10
	indexTimeout      = 30 * time.Second
	zipTimeout        = 5 * time.Minute
)

// Client reads one catalog. It trusts the keys, and not the server.
type Client struct {
	index  *url.URL
	origin policy.Origin
	keys   []ed25519.PublicKey
	http   *http.Client
}

// NewClient returns a client for the index at indexURL, which one of the base64 keys must sign.
func NewClient(indexURL string, keys []string) (*Client, error) {
	origin, index, err := policy.ParseURL(indexURL)
	if err != nil {
		return nil, fmt.Errorf("catalog: %w", err)
	}
	c := &Client{index: index, origin: origin, http: &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	for _, text := range keys {
		key, err := widget.ParsePublicKey(text)
		if err != nil {
			return nil, fmt.Errorf("catalog: %.60q is not a public key; write the 44 characters of base64 that `caddy widgets keygen` prints", text)
		}
		c.keys = append(c.keys, key)
	}
	if len(c.keys) == 0 {
		return nil, errors.New("catalog needs the public key that signs its index; write catalog <index url> <public key>")
	}
	return c, nil
}

// Equal reports whether two clients, which may be nil, read the same index with the same keys.
func (c *Client) Equal(other *Client) bool {
	if c == nil || other == nil {
		return c == other
	}
	return c.index.String() == other.index.String() && reflect.DeepEqual(c.keys, other.keys)
}

// URL returns the address of the index, without a query, which may hold a credential.
func (c *Client) URL() string {
	return c.origin.String() + c.index.EscapedPath()
}

// Index fetches the index. The caller must refuse one older than it has seen.
func (c *Client) Index(ctx context.Context) (*Index, error) {
	ctx, cancel := context.WithTimeout(ctx, indexTimeout)
	defer cancel()
	signatureURL := *c.index
	signatureURL.Path, signatureURL.RawPath = c.index.Path+".sig", c.index.EscapedPath()+".sig"

	var index, signature bytes.Buffer
	if err := c.get(ctx, c.index, MaxIndexBytes, &index); err != nil {
		return nil, err
	}
	if err := c.get(ctx, &signatureURL, maxSignatureBytes, &signature); err != nil {
		return nil, err
	}
	return ParseIndex(index.Bytes(), signature.Bytes(), c.keys, time.Now())
}

// Download writes an entry's zip to w. After an error, discard what was written.
func (c *Client) Download(ctx context.Context, entry Entry, w io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, zipTimeout)
	defer cancel()
	address, err := c.index.Parse(entry.Zip)
	if err != nil {
		return untrusted("the zip of %s has no valid address; have its publisher build it again", entry.ID)
	}
	if origin, _, err := policy.ParseURL(address.String()); err != nil || origin != c.origin {
		return untrusted("the zip of %s is not on %s, where the index is; have its publisher put it there", entry.ID, c.origin)
	}
	sum := sha256.New()
	if err := c.get(ctx, address, widget.MaxZipBytes, io.MultiWriter(w, sum)); err != nil {
		return err
	}
	if !strings.EqualFold(fmt.Sprintf("%x", sum.Sum(nil)), entry.ZipSHA256) {
		return untrusted("the zip of %s is not the one that the index names; tell its publisher", entry.ID)
	}
	return nil
}

func (c *Client) get(ctx context.Context, address *url.URL, limit int64, w io.Writer) error {
	name := c.origin.String() + address.EscapedPath()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return untrusted("cannot ask for %s", name)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return untrusted("cannot fetch %s: %v; check the address, or try again later", name, errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return untrusted("%s answered %d; it must answer 200, and redirects are not followed", name, response.StatusCode)
	}
	size := response.ContentLength
	if size <= limit {
		size, err = io.Copy(w, io.LimitReader(response.Body, limit+1))
	}
	if size > limit {
		return untrusted("%s is over its limit of %d bytes; tell its publisher", name, limit)
	} else if err != nil {
		return untrusted("cannot fetch %s: %v; try again later", name, err)
	}
	return nil
}
