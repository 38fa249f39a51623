package widget

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

// readWith reads the notes package with some top-level fields replaced.
func readWith(t *testing.T, fields string) (*Package, error) {
	t.Helper()
	var manifest, changes map[string]json.RawMessage
	must(t, json.Unmarshal([]byte(notesManifest), &manifest))
	must(t, json.Unmarshal([]byte("{"+fields+"}"), &changes))
	maps.Copy(manifest, changes)
	data, err := json.Marshal(manifest)
	must(t, err)
	return Read(notes(ManifestName, string(data), "index.js", ""))
}

func contributing(lists string) string {
	return `"contributes": {"panes": [{"name": "main", "label": "Notes"}], ` + lists + `}`
}

func repeated(format string, count int) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return "[" + strings.Join(items, ",") + "]"
}

const fullManifest = `{
  "$schema": "ignored", "//": "a comment", "//": "another",
  "manifestVersion": 1, "id": "acme.notes", "name": "Notes", "version": "2.1.0-beta.1+7",
  "description": "Keeps notes", "author": "Acme", "homepage": "https://acme.example/notes", "icon": "note-sticky",
  "kind": null,
  "permissions": ["storage", "net:HTTPS://API.example.com:443", "storage"],
  "contributes": {
    "panes": [
      {"name": "main", "label": "Notes", "defaultMeta": {"a":1}, "future": [1]},
      {"name": "side", "label": "Side", "icon": "list", "entry": "./js/app.js"}
    ],
    "commands": [{"id": "newNote", "title": "New note", "pane": "main", "keywords": "add create"}],
    "statusItems": [{"id": "count", "text": "0", "tooltip": "Notes", "command": "newNote", "alignment": "right"}]
  }
}`

func TestManifestIsReadWithDefaultsFilledIn(t *testing.T) {
	want := Manifest{
		ManifestVersion: 1, ID: "acme.notes", Name: "Notes", Version: "2.1.0-beta.1+7",
		Description: "Keeps notes", Author: "Acme", Homepage: "https://acme.example/notes", Icon: "note-sticky",
		Kind: KindSandboxed, Entry: "index.html",
		Permissions: []Permission{Storage, "net:https://api.example.com"},
		Contributes: Contributes{
			Panes: []Pane{
				{Name: "main", Label: "Notes", Entry: "index.html", DefaultMeta: json.RawMessage(`{"a":1}`)},
				{Name: "side", Label: "Side", Icon: "list", Entry: "js/app.js"},
			},
			Commands:    []Command{{ID: "newNote", Title: "New note", Pane: "main", Keywords: "add create"}},
			StatusItems: []StatusItem{{ID: "count", Text: "0", Tooltip: "Notes", Command: "newNote", Alignment: "right"}},
		},
	}
	if diff := cmp.Diff(want, mustRead(t, notes(ManifestName, fullManifest)).Manifest); diff != "" {
		t.Error(diff)
	}
}

func TestTrustedWidgetStartsAtIndexJS(t *testing.T) {
	pkg, err := readWith(t, `"kind": "trusted"`)
	must(t, err)
	if m := pkg.Manifest; m.Entry != "index.js" || m.Contributes.Panes[0].Entry != "index.js" {
		t.Errorf("got %+v", m)
	}
}

func savedForms(t failer, text string) map[string]string {
	t.Helper()
	forms := map[string]string{"BOM": "\ufeff" + text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n")}
	for name, order := range map[string]unicode.Endianness{"UTF-16LE": unicode.LittleEndian, "UTF-16BE": unicode.BigEndian} {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		must(t, err)
		forms[name] = encoded
	}
	return forms
}

func TestManifestReadsTheSameHoweverItWasSaved(t *testing.T) {
	want := mustRead(t, notes()).Manifest
	for name, text := range savedForms(t, notesManifest) {
		if diff := cmp.Diff(want, mustRead(t, notes(ManifestName, text)).Manifest); diff != "" {
			t.Error(name, diff)
		}
	}
}

func TestSyntaxErrorGivesLineAndColumn(t *testing.T) {
	for _, test := range []struct{ old, new, want string }{
		{`"Notes"}]}`, `"Notes"}]},`, "line 8, column 1"},
		{`["storage"]`, `["storage",]`, "line 6, column 29"},
		{`"Café notes",`, `"Café notes", // mine`, "line 4, column 25"},
		{"{\n", "x{\n", "line 1, column 1"},
	} {
		broken := strings.Replace(notesManifest, test.old, test.new, 1)
		forms := savedForms(t, broken)
		forms["plain"] = broken
		for _, text := range forms {
			_, err := Read(notes(ManifestName, text))
			wantError(t, err, "widget.json: "+test.want+":", "trailing commas")
		}
	}
}

func TestLegacyEncodingIsRefusedRatherThanMisread(t *testing.T) {
	for _, start := range []string{"", "\ufeff"} {
		_, err := Read(notes(ManifestName, start+strings.Replace(notesManifest, "é", "\xe9", 1)))
		wantError(t, err, "line 4, column 15", "save the file as UTF-8")
	}
}

func TestFieldThatReadersCouldTakeDifferentlyIsRefused(t *testing.T) {
	for extra, want := range map[string]string{
		`"permissions": ["agents:send"]`:      "permissions: it is given twice",
		`"permi\u0073sions": ["agents:send"]`: "permissions: it is given twice",
		`"Permissions": ["agents:send"]`:      `permissions: it is spelled "Permissions"`,
		`"permiſſions": ["agents:send"]`:      `write it as "permissions"`,
	} {
		text := []byte(strings.Replace(notesManifest, `"contributes"`, extra+`, "contributes"`, 1))
		var lax Manifest
		must(t, json.Unmarshal(text, &lax))
		if lax.Permissions[0] != AgentsSend {
			t.Fatalf("%s does not mislead encoding/json", extra)
		}
		_, err := Read(notes(ManifestName, string(text)))
		wantError(t, err, want)
	}

	_, err := Read(notes(ManifestName, strings.Replace(notesManifest, `"label"`, `"name": "b", "label"`, 1)))
	wantError(t, err, "contributes.panes[0].name: it is given twice")
}

func TestManifestAtItsLimitsIsValid(t *testing.T) {
	for _, fields := range []string{
		`"name": "` + strings.Repeat("é", 60) + `"`,
		`"description": "` + strings.Repeat("日", 300) + `"`,
		`"id": "a.` + strings.Repeat("b", 62) + `"`,
		`"permissions": null, "homepage": ""`,
		contributing(`"commands": ` + repeated(`{"id": "c%d", "title": "C"}`, 20)),
		contributing(`"statusItems": ` + repeated(`{"id": "s%d", "text": "S"}`, 4)),
	} {
		if _, err := readWith(t, fields); err != nil {
			t.Errorf("%s: %v", fields, err)
		}
	}
}

func TestBrokenRuleNamesItsField(t *testing.T) {
	long := func(n int) string { return `"` + strings.Repeat("x", n) + `"` }
	pane := func(fields string) string { return `"contributes": {"panes": [{` + fields + `}]}` }
	command := func(fields string) string { return contributing(`"commands": [{` + fields + `}]`) }
	status := func(fields string) string { return contributing(`"statusItems": [{` + fields + `}]`) }

	for _, test := range []struct{ want, fields string }{
		{"manifestVersion: it is missing", `"manifestVersion": 2`},
		{"manifestVersion: it is the wrong kind", `"manifestVersion": "1"`},
		{"id: ", `"id": "Acme.Notes"`},
		{"name: it is missing", `"name": " "`},
		{"name: it is 61 characters", `"name": ` + long(61)},
		{"version: ", `"version": "v1.0.0"`},
		{"version: ", `"version": "1.0"`},
		{"version: ", `"version": "1.0.0-a\u0000b"`},
		{"version: it is the wrong kind", `"version": 1`},
		{"description: ", `"description": ` + long(301)},
		{"homepage: ", `"homepage": "http://acme.example"`},
		{"homepage: ", `"homepage": "javascript:alert(1)"`},
		{"icon: ", `"icon": "x\" onload=\"y"`},
		{"kind: ", `"kind": "Trusted"`},
		{"entry: ", `"entry": "INDEX.html"`},
		{"entry: ", `"entry": "../index.html"`},
		{"permissions: it is the wrong kind", `"permissions": "storage"`},
		{"permissions[1]: ", `"permissions": ["storage", "Use the camera"]`},
		{"permissions[0]: ", `"permissions": [null]`},
		{"contributes.panes: there are none", `"contributes": {}`},
		{"contributes.panes[0]: it is the wrong kind", `"contributes": {"panes": ["main"]}`},
		{"contributes.panes[0].name: ", pane(`"name": "Main pane", "label": "A"`)},
		{"contributes.panes[1].name: ", pane(`"name": "a", "label": "A"}, {"name": "a", "label": "B"`)},
		{"contributes.panes[0].entry: ", pane(`"name": "a", "label": "A", "entry": "js"`)},
		{"contributes.panes[0].defaultMeta: ", pane(`"name": "a", "label": "A", "defaultMeta": []`)},
		{"contributes.commands: there are 21", contributing(`"commands": ` + repeated(`{"id": "c%d", "title": "C"}`, 21))},
		{"contributes.commands[0].id: ", command(`"title": "C"`)},
		{"contributes.commands[0].title: ", command(`"id": "c", "title": ` + long(61))},
		{"contributes.commands[0].pane: ", command(`"id": "c", "title": "C", "pane": "other"`)},
		{"contributes.commands[0].keywords: ", command(`"id": "c", "title": "C", "keywords": ` + long(201))},
		{"contributes.statusItems: there are 5", contributing(`"statusItems": ` + repeated(`{"id": "s%d", "text": "S"}`, 5))},
		{"contributes.statusItems[0].text: ", status(`"id": "s", "text": ` + long(41))},
		{"contributes.statusItems[0].tooltip: ", status(`"id": "s", "text": "S", "tooltip": ` + long(121))},
		{"contributes.statusItems[0].command: ", status(`"id": "s", "text": "S", "command": "other"`)},
		{"contributes.statusItems[0].alignment: ", status(`"id": "s", "text": "S", "alignment": "top"`)},
	} {
		_, err := readWith(t, test.fields)
		wantError(t, err, "widget.json: "+test.want, "; ")
	}
}

func TestSignatureCannotBeTheEntry(t *testing.T) {
	_, err := Read(notes(ManifestName, strings.Replace(notesManifest, "{", `{"entry": "widget.sig",`, 1), SignatureName, ""))
	wantError(t, err, `entry: the package has no file "widget.sig"`)
}

func TestAPaneWithNoLabelHasTheWidgetsName(t *testing.T) {
	pkg := mustRead(t, notes(ManifestName, strings.Replace(notesManifest, `, "label": "Notes"`, "", 1)))
	if got := pkg.Manifest.Contributes.Panes[0].Label; got != "Café notes" {
		t.Errorf("the label is %q", got)
	}
}
