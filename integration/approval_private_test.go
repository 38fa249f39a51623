package integration_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
)

// file returns the key as `caddy widgets keygen` saves it.
func (k signingKey) file() string {
	return fmt.Sprintf("{\n  \"algorithm\": \"ed25519\",\n  \"seed\": %q,\n  \"publicKey\": %q\n}\n",
		base64.StdEncoding.EncodeToString(k.private().Seed()), base64.StdEncoding.EncodeToString(k.public()))
}

func TestPrivateFilesOfAnApprovedPackageAreNeverServed(t *testing.T) {
	t.Parallel()
	p := newPackage("acme.folder").with(files{
		".env": "secret", "lib/.git/config": "secret", "lib/a.json": signingKey("acme").file(),
		".env.example": "template", "lib/b.json": "{}",
	})
	s := serveConsole(t, gateBlock(packageRoot(t, p), p.approveLine()))
	address := s.addressOf(p)
	for _, path := range []string{".env.example", "lib/b.json"} {
		s.get(address + path).wantBody(p.files[path])
	}
	for _, path := range []string{".env", "lib/.git/config", "lib/a.json"} {
		s.get(address + path).wantStatus(http.StatusNotFound)
		s.get(address+path, "Range: bytes=1-").wantStatus(http.StatusNotFound)
	}
}

func TestEveryWayInRefusesSecretsInTheSameWords(t *testing.T) {
	t.Parallel()
	key := signingKey("acme").file()
	for _, c := range []struct{ path, content, cause string }{
		{".env.example", "template", ""},
		{"acme.key", "no key", ""},
		{"acme.key", key, "is a private signing key, and every file of a package is published"},
		{"img/a/logo.png", "\ufeff" + strings.ReplaceAll(key, "\n", "\r\n"), "is a private signing key, and every file of a package is published"},
		{"api/.ENV.local", "secret", "api/.ENV.local may hold secrets, and every file of a package is published"},
		{".git/config", "secret", ".git may hold secrets, and every file of a package is published"},
	} {
		t.Run(c.path, func(t *testing.T) {
			t.Parallel()
			upload := newPackage("acme.upload").with(files{c.path: c.content}).signedBy("acme")
			folder := newPackage("acme.folder").with(files{c.path: c.content})
			root := packageRoot(t, folder)
			s, _ := serveCatalog(t, upload)
			s.reload(strings.Replace(s.config, "widget_approval", gateBlock(root), 1))
			hash := []string{"hash", filepath.Join(root, folder.id)}

			if c.cause == "" {
				s.mustRun(append([]string{"widgets"}, hash...)...)
				s.installFromCatalog(upload.id).wantStatus(http.StatusCreated)
				s.install(upload)
				s.approver().approve(folder).wantStatus(http.StatusOK)
				return
			}
			s.wantCommandToFail(c.cause, hash...)
			s.apiKey().upload(upload).wantRefusal(http.StatusUnprocessableEntity, c.cause)
			s.caller(s.signIn()).upload(upload).wantRefusal(http.StatusUnprocessableEntity, c.cause)
			s.installFromCatalog(upload.id).wantRefusal(http.StatusUnprocessableEntity, c.cause)
			s.approver().call("GET", "/api/widgets/"+upload.id, "").wantStatus(http.StatusNotFound)

			s.wantVersions(folder.id, "invalid", "", "")
			s.approver().call("GET", "/api/widgets/"+folder.id, "").wantInBody(c.cause)
			s.approver().call("GET", "/api/widgets/"+folder.id+"/diff", "").wantRefusal(http.StatusConflict, c.cause)
			s.approver().approve(folder).wantRefusal(http.StatusConflict, c.cause)
		})
	}
}
