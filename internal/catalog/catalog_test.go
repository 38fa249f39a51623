package catalog

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

var (
	publisherKey = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, ed25519.SeedSize))
	catalogKey   = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{2}, ed25519.SeedSize))
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func signedPackage(t *testing.T, id, extraFields string) fstest.MapFS {
	t.Helper()
	fsys := fstest.MapFS{"index.html": {}, "index.js": {}, widget.ManifestName: {Data: fmt.Appendf(nil,
		`{%s "manifestVersion": 1, "id": %q, "name": "N", "version": "1.2.3", "contributes": {"panes": [{"name": "a", "label": "A"}]}}`,
		extraFields, id)}}
	_, signature, err := widget.Sign(fsys, publisherKey)
	must(t, err)
	fsys[widget.SignatureName] = &fstest.MapFile{Data: signature}
	return fsys
}

func TestIndexDescribesEachZipInOrderOfID(t *testing.T) {
	builder, err := NewBuilder("https://widgets.example/catalog")
	must(t, err)
	entryFor := func(id, extraFields string) map[string]any {
		zip, _, err := builder.Add(signedPackage(t, id, extraFields))
		must(t, err)
		fsys, err := widget.OpenZip(bytes.NewReader(zip.Data), int64(len(zip.Data)))
		must(t, err)
		pkg, err := widget.Read(fsys)
		must(t, err)
		return map[string]any{
			"id": id, "name": "N", "version": "1.2.3", "permissions": []any{}, "hash": string(pkg.Hash),
			"publisherKey": base64.StdEncoding.EncodeToString(widget.PublicKey(publisherKey)),
			"zip":          "https://widgets.example/catalog/" + zip.Name,
			"zipSha256":    fmt.Sprintf("%x", sha256.Sum256(zip.Data)),
		}
	}
	notes := entryFor("acme.notes", `"description": "D", "author": "Acme", "permissions": ["storage"],`)
	notes["description"], notes["author"], notes["permissions"] = "D", "Acme", []any{"storage"}
	want := map[string]any{"catalogVersion": 1.0, "generated": "2030-01-02T02:04:05Z", "widgets": []any{entryFor("acme.clock", ""), notes}}

	index, signature, err := builder.Sign(catalogKey, time.Date(2030, 1, 2, 3, 4, 5, 6, time.FixedZone("", 3600)))
	must(t, err)
	var got map[string]any
	must(t, json.Unmarshal(index.Data, &got))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	raw, err := base64.StdEncoding.DecodeString(string(signature.Data))
	must(t, err)
	if !ed25519.Verify(widget.PublicKey(catalogKey), index.Data, raw) {
		t.Error("the signature is not over the index's bytes")
	}
}

func TestWidgetThatCouldNotBeInstalledIsNotListed(t *testing.T) {
	builder, err := NewBuilder("")
	must(t, err)
	zip, _, err := builder.Add(signedPackage(t, "acme.notes", ""))
	must(t, err)

	unsigned, edited := signedPackage(t, "acme.a", ""), signedPackage(t, "acme.b", "")
	delete(unsigned, widget.SignatureName)
	edited["index.html"].Data = []byte("new")
	for want, fsys := range map[string]fstest.MapFS{
		"unsigned":       unsigned,
		"does not match": edited,
		"only sandboxed": signedPackage(t, "acme.c", `"kind": "trusted",`),
		"given twice":    signedPackage(t, "acme.notes", ""),
	} {
		if _, _, err := builder.Add(fsys); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if len(builder.entries) != 1 || builder.entries["acme.notes"].Zip != zip.Name {
		t.Errorf("listed %+v", builder.entries)
	}
}

func TestBaseMustBeTheAddressOfAFolder(t *testing.T) {
	for _, base := range []string{"widgets.example", "ftp://widgets.example/", "https://a:b@widgets.example/", "https://widgets.example/?a", "https://widgets.example/index.json", "%"} {
		if _, err := NewBuilder(base); err == nil {
			t.Errorf("%s was accepted", base)
		}
	}
}

func TestIndexOverItsLimitIsNotSigned(t *testing.T) {
	builder := Builder{entries: map[approvals.ID]Entry{"acme.notes": {Author: strings.Repeat("a", MaxIndexBytes)}}}
	if _, _, err := builder.Sign(catalogKey, time.Now()); err == nil || !strings.Contains(err.Error(), "8 MiB") {
		t.Errorf("got %v", err)
	}
}
