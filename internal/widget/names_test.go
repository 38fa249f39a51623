package widget

import (
	"io"
	"io/fs"
	"strings"
	"testing"
)

const composed, decomposed = "caf\u00e9", "cafe\u0301"

func TestAFileIsFoundByEitherFormOfItsName(t *testing.T) {
	files := sortedByPath([]File{
		{Path: decomposed + ".png"}, {Path: composed + ".svg"}, {Path: composed + "/" + decomposed},
		{Path: "both/" + composed + composed}, {Path: "both/" + decomposed + decomposed},
	})
	for asked, want := range map[string]string{
		composed + ".png":                 decomposed + ".png",
		decomposed + ".svg":               composed + ".svg",
		composed + "/" + composed:         composed + "/" + decomposed,
		"both/" + composed + composed:     "both/" + composed + composed,
		"both/" + decomposed + decomposed: "both/" + decomposed + decomposed,
		"both/" + composed + decomposed:   "both/" + composed + decomposed,
		"cafe.png":                        "cafe.png",
		"CAF\u00c9.png":                   "CAF\u00c9.png",
	} {
		if got := Resolve(files, asked); got != want {
			t.Errorf("%+q gave %+q, want %+q", asked, got, want)
		}
	}
}

func TestAnEntryIsFoundByEitherFormAndTheHashKeepsTheFilesOwn(t *testing.T) {
	manifest := strings.Replace(notesManifest, `"version"`, `"entry": "`+composed+`.html", "version"`, 1)
	pkg := mustRead(t, notes(ManifestName, manifest, decomposed+".html", "<p>"))
	if pkg.Manifest.Entry != decomposed+".html" || pkg.Manifest.Contributes.Panes[0].Entry != pkg.Manifest.Entry {
		t.Errorf("the manifest is %+v", pkg.Manifest)
	}
	if pkg.Hash == mustRead(t, notes(ManifestName, manifest, composed+".html", "<p>")).Hash {
		t.Error("the hash does not cover a path's own bytes")
	}
}

func TestMisleadingNamesAreRefusedAtEveryWayInButStillOpen(t *testing.T) {
	cases := map[string]fs.FS{`"cafe\u0301" and "caf\u00e9" are one name`: notes(composed, "a", decomposed, "b")}
	const manifest = `{"manifestVersion": 1, "id": "acme.notes", "version": "1.0.0", "name": "name", "author": "author",
		"description": "Two\nlines", "contributes": {"panes": [{"name": "main", "label": "panes[0].label"}],
		"commands": [{"id": "commands[0].id", "title": "commands[0].title", "keywords": "commands[0].keywords"}],
		"statusItems": [{"id": "statusItems[0].id", "text": "statusItems[0].text", "tooltip": "statusItems[0].tooltip"}]}}`
	mustRead(t, notes(ManifestName, manifest))
	for field, control := range map[string]string{
		"name": `\n`, "author": `\t`, "panes[0].label": `\u0000`,
		"commands[0].id": `\r`, "commands[0].title": `\u001b`, "commands[0].keywords": `\u007f`,
		"statusItems[0].id": `\u0085`, "statusItems[0].text": `\u2028`, "statusItems[0].tooltip": `\u2029`,
	} {
		cases[field+": it has the control character"] = notes(ManifestName, strings.Replace(manifest, `: "`+field+`"`, `: "a`+control+`b"`, 1))
	}
	for want, fsys := range cases {
		_, readErr := Read(fsys)
		_, packErr := Pack(io.Discard, fsys)
		_, _, signErr := Sign(fsys, testKey)
		for _, err := range []error{readErr, packErr, signErr} {
			wantError(t, err, want)
		}
		_, err := ReadAllowingSecrets(fsys)
		must(t, err)
	}
}
