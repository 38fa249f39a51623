package main

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing/fstest"

	"github.com/caddywidgets/caddy-widgets/bench/internal/rig"
	"github.com/caddywidgets/caddy-widgets/internal/widget"
)

// input is something that routes and commands take more time for, the more there is of it.
type input struct {
	unit  string
	usual int

	// prepare makes the input, untimed. Its script leaves the node ready for another round.
	prepare func(t *trial, size int) (script func(round int))
}

var inputs = []input{
	{"files", 190, manyFiles}, // ten times that, with a manifest and a signature, is within the limit
	{"MB", 1, largeFile},
	{"origins", 100, manyOrigins},
	{"lines", 2000, editedLines},
	{"widgets", 200, manyWidgets},
	{"audit entries", 200, longAudit},
	{"MB stored", 5, storedFiles},
	{"catalog entries", 100, largeCatalog},
	{"", 0, noInput},
}

func manyFiles(t *trial, count int) func(int) {
	files := smallPackage(0)
	for i := len(files); i < count; i++ {
		files[fmt.Sprintf("assets/%d/%d.js", i/100, i)] = &fstest.MapFile{Data: fmt.Appendf(nil, "export default %d\n", i)}
	}
	return lifeOf(t, t.sign(files))
}

func largeFile(t *trial, megabytes int) func(int) {
	files := smallPackage(0)
	files["index.html"].Data = filler(megabytes * 1e6)()
	p := t.sign(files)
	life := lifeOf(t, p)
	return func(round int) {
		life(round)
		t.command("sign-document", string(p.ID)+"/index.html", "--key", keyFile, "--out", "document.json")
	}
}

func manyOrigins(t *trial, count int) func(int) {
	origins := make([]string, count)
	for i := range origins {
		origins[i] = fmt.Sprintf(`"net:https://api%d.example.com"`, i)
	}
	files := smallPackage(0)
	manifest := files[widget.ManifestName]
	manifest.Data = bytes.Replace(manifest.Data, []byte(`"storage"`), []byte(strings.Join(origins, ",")), 1)
	return lifeOf(t, t.sign(files))
}

// lifeOf takes a package through everything that reads it.
func lifeOf(t *trial, p signed) func(int) {
	folder := t.save(p)
	return func(int) {
		t.command("sign", folder, "--key", keyFile)
		t.want(t.command("hash", folder), string(p.Hash), 1)
		t.command("verify", folder)
		t.command("pack", folder)
		t.command("catalog", folder, "--key", keyFile, "--out", catalogFolder)

		t.command("install", folder)
		t.command("diff", folder)
		t.approveByCommand(p)
		t.route("DELETE /api/widgets/{id}", p.ID)

		t.route("POST /api/catalog/{id}/install", p.ID)
		t.route("DELETE /api/widgets/{id}", p.ID)

		t.upload(p)
		t.route("GET /api/widgets/{id}", p.ID)
		t.route("GET /api/widgets/{id}/diff", p.ID)
		t.approve(p)
		t.route("POST /api/widgets/{id}/sessions", p.ID, []byte(`{"user": "a"}`)...)
		t.route("DELETE /api/widgets/{id}", p.ID)
	}
}

// storedFiles backs up an installation that has uploads of 1 MB, and restores it over itself.
func storedFiles(t *trial, megabytes int) func(int) {
	next := filler(1e6)
	for i := range megabytes {
		files := smallPackage(i)
		files["app.js"].Data = next()
		t.check(t.install(t.ctx, smallID(i), files))
	}
	return func(round int) {
		file := fmt.Sprint("backup-", round)
		t.command("backup", file, "--database", t.defaultDatabase())
		t.command("restore", file, "--database", t.defaultDatabase(), "--replace")
	}
}

// editedLines compares two versions of a script that differ in every tenth line.
func editedLines(t *trial, lines int) func(int) {
	version := func(edit string) signed {
		var script []byte
		for i := range lines {
			if script = fmt.Appendf(script, "run(%d)", i); i%10 == 0 {
				script = append(script, edit...)
			}
			script = append(script, '\n')
		}
		files := smallPackage(0)
		files["app.js"].Data = script
		return t.sign(files)
	}
	old, edited := version(""), version(" // edited")
	t.upload(old)
	t.approve(old)
	t.upload(edited)
	return func(int) {
		t.want(t.route("GET /api/widgets/{id}/diff", old.ID), "// edited", lines/10)
		t.want(t.command("diff", string(old.ID)), "// edited", lines/10)
	}
}

// manyWidgets has approved uploads, ten to a publisher, and decides on one more.
func manyWidgets(t *trial, count int) func(int) {
	for i := range count {
		p := t.sign(smallPackage(i))
		t.upload(p)
		t.approve(p)
	}
	p := t.sign(smallPackage(count))
	folder := t.save(p)
	return func(int) {
		for _, method := range []string{"GET", "POST", "DELETE"} {
			t.route(method+" /api/session", "")
		}
		t.want(t.route("GET /api/widgets", ""), `"state":"approved"`, count)
		t.want(t.command("list"), "approved", count)
		t.route("GET /api/publishers", "")

		t.upload(p)
		t.route("GET /api/widgets/{id}", p.ID)
		t.route("POST /api/widgets/{id}/decline", p.ID)
		t.upload(p)
		t.approve(p)
		t.route("POST /api/widgets/{id}/sessions", p.ID, []byte(`{"user": "a"}`)...)
		for _, decision := range []string{"disable", "enable", "revoke"} {
			t.route("POST /api/widgets/{id}/"+decision, p.ID)
		}
		t.route("DELETE /api/widgets/{id}", p.ID)

		t.command("install", folder)
		t.command("decline", folder)
		t.upload(p)
		t.approveByCommand(p)
		for _, decision := range []string{"disable", "enable", "revoke"} {
			t.command(decision, folder)
		}
		t.route("DELETE /api/widgets/{id}", p.ID)
		t.route("DELETE /api/publishers/{name}", p.ID)
	}
}

func longAudit(t *trial, entries int) func(int) {
	p := t.sign(smallPackage(0))
	t.upload(p)
	t.approve(p)
	twoEntries := func() {
		t.route("POST /api/widgets/{id}/disable", p.ID)
		t.route("POST /api/widgets/{id}/enable", p.ID)
	}
	for range entries/2 - 1 {
		twoEntries()
	}
	return func(int) {
		t.want(t.route("GET /api/audit", ""), `"seq"`, 50) // one page
		twoEntries()
	}
}

func largeCatalog(t *trial, entries int) func(int) {
	build := []string{"catalog", "--key", keyFile, "--out", catalogFolder}
	var last signed
	for i := range entries {
		last = t.sign(smallPackage(i))
		build = append(build, t.save(last))
	}
	return func(int) {
		t.command(build...)
		t.want(t.route("GET /api/catalog", ""), `"zipSha256"`, entries)
		t.route("POST /api/catalog/{id}/install", last.ID)
		t.route("DELETE /api/widgets/{id}", last.ID)
	}
}

// noInput has the commands that read nothing large. They show what starting the binary takes.
func noInput(t *trial, _ int) func(int) {
	const domain, app = "sandbox.example", "https://app.test"
	port, err := rig.FreePort()
	t.check(err)
	t.stop()
	t.sites = fmt.Sprintf("https://*.%s:%d {\ntls internal\nscf_origin {\ndomain %[1]s\nshim {\nframe_ancestors %[3]s\n}\n}\n}\n", domain, port, app)
	t.check(t.start(t.ctx))
	t.check(await(t.ctx, func() error { // Caddy issues the certificate after it has started
		_, err := os.Stat(t.path("caddy/certificates/local/wildcard_." + domain + "/wildcard_." + domain + ".json"))
		return err
	}))
	return func(round int) {
		t.command("init", smallID(round))
		t.command("keygen", fmt.Sprint(round, ".key"))
		t.command("token", "reviewer")
		t.command("label", "acme")
		t.command("doctor", "--domain", domain, "--host", app, "--connect", fmt.Sprint("127.0.0.1:", port), "--ca", "caddy/pki/authorities/local/root.crt")
	}
}
