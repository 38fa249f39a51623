package main

import (
	"fmt"
	"os"
	"testing/fstest"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/bench/internal/rig"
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
	{"KB minified", 700, editedBundle},
	{"widgets", 200, manyWidgets},
	{"audit entries", 500, longAudit},
	{"MB stored", 5, storedFiles},
	{"catalog entries", 100, largeCatalog},
	{"imports", 20, manyImports},
	{"keys", 1000, storedKeys},
	{"calls", 100, batchedCalls},
	{"KB fetched", 100, fetchedText},
	{"sessions", 40, watchedSessions},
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
		origins[i] = fmt.Sprintf("net:https://api%d.example.com", i)
	}
	return lifeOf(t, t.sign(withPermissions(origins...)))
}

// lifeOf takes a package through everything that reads it.
func lifeOf(t *trial, p signed) func(int) {
	folder := t.save(p)
	return func(int) {
		t.command("sign", folder, "--key", keyFile)
		t.want(t.command("hash", folder), string(p.Hash), 1)
		t.command("verify", folder)
		t.command("pack", folder)
		t.develop(folder)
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
		t.download(p)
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

// editedBundle compares two builds that differ in one word, and in the hash in their names.
func editedBundle(t *trial, kilobytes int) func(int) {
	start, end := minified(kilobytes*500, 1), minified(kilobytes*500, 2)
	version := func(name, word string) signed {
		files := smallPackage(0)
		files[name] = &fstest.MapFile{Data: []byte(start + word + "();" + end)}
		return t.sign(files)
	}
	old, edited := version("index-AAAAAAAA.js", "harmless"), version("index-BBBBBBBB.js", "harmful")
	t.upload(old)
	t.approve(old)
	t.upload(edited)
	return func(int) {
		t.want(t.route("GET /api/widgets/{id}/diff", old.ID), "harmful", 1)
		t.want(t.command("diff", string(old.ID)), "harmful", 1)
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

// longAudit has one widget, with all the versions that are kept, that has been turned off and on again and again.
func longAudit(t *trial, entries int) func(int) {
	var first, p signed
	for i := range approvals.KeptVersions {
		files := smallPackage(0)
		files["app.js"].Data = fmt.Appendf(nil, "version(%d)", i)
		if p = t.sign(files); i == 0 {
			first = p
		}
		t.upload(p)
		t.approve(p)
	}
	twoEntries := func() {
		t.route("POST /api/widgets/{id}/disable", p.ID)
		t.route("POST /api/widgets/{id}/enable", p.ID)
	}
	for range entries/2 - approvals.KeptVersions {
		twoEntries()
	}
	return func(int) {
		t.want(t.route("GET /api/audit", ""), `"seq"`, 50) // one page
		t.want(t.route("GET /api/audit?who=reviewer&action=install", ""), `"seq"`, approvals.KeptVersions)
		t.want(t.route("GET /api/audit?format=jsonl", ""), `"install"`, approvals.KeptVersions)
		t.want(t.route("GET /api/widgets/{id}/versions", p.ID), `"can_roll_back"`, approvals.KeptVersions)
		t.command("history", string(p.ID))
		t.route("POST /api/widgets/{id}/rollback", p.ID, fmt.Appendf(nil, `{"hash": %q}`, first.Hash)...)
		t.command("rollback", string(p.ID), "--hash", string(p.Hash))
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
	t.sites = fmt.Sprintf("https://*.%s:%d {\ntls internal\nscf_origin {\ndomain %[1]s\nshim {\nframe_ancestors %[3]s\n}\n}\n}\n", domain, port, app)
	t.restart()
	t.check(await(t.ctx, func() error { // Caddy issues the certificate after it has started
		_, err := os.Stat(t.path("caddy/certificates/local/wildcard_." + domain + "/wildcard_." + domain + ".json"))
		return err
	}))
	return func(round int) {
		t.command("init", smallID(round))
		t.command("keygen", fmt.Sprint(round, ".key"))
		t.command("token", "reviewer")
		t.command("label", "acme")
		t.command("doctor", "--domain", domain, "--host", app, "--connect", loopback(port), "--ca", "caddy/pki/authorities/local/root.crt")
	}
}
