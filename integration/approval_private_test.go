package integration_test

import (
	"net/http"
	"testing"
)

func TestPrivateFilesOfAnApprovedPackageAreNeverServed(t *testing.T) {
	t.Parallel()
	packed := files{".env": "secret", "lib/.git/config": "secret", ".env.example": "template"}
	folder, upload := newPackage("acme.folder").with(packed), newPackage("acme.upload").with(packed)
	s := serveConsole(t, gateBlock(packageRoot(t, folder), folder.approveLine()))
	for _, address := range []string{s.addressOf(folder), s.install(upload)} {
		s.get(address + ".env.example").wantBody("template")
		s.get(address + ".env").wantStatus(http.StatusNotFound)
		s.get(address + "lib/.git/config").wantStatus(http.StatusNotFound)
	}
}
