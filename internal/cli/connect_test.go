package cli

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const secret = "THE-TOKEN"

// standIn serves in a console's place, and points the environment at it.
func standIn(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	t.Setenv(consoleVariable, server.URL)
	t.Setenv(tokenVariable, secret)
	return server.URL
}

func emptyConsole(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+secret {
		http.Error(w, `{"error": "this token is unknown"}`, http.StatusUnauthorized)
		return
	}
	_, _ = io.WriteString(w, `{"widgets": []}`)
}

func TestTokenFileIsReadHoweverItWasSaved(t *testing.T) {
	t.Chdir(t.TempDir())
	standIn(t, emptyConsole)
	t.Setenv(tokenVariable, "another")
	fail(t, "401: this token is unknown", "list")

	inUTF16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(secret + "\r\n")
		must(t, err)
		return text
	}
	for _, saved := range []string{secret, secret + "\n", "\ufeff" + secret + " \r\n\r\n", inUTF16(unicode.LittleEndian), inUTF16(unicode.BigEndian)} {
		write(t, "token", saved)
		succeed(t, "list", "--token-file", "token")
	}
	for _, saved := range []string{"", "Token " + secret, secret + "\n" + secret, secret + "\x00", secret + strings.Repeat(" ", maxTokenBytes)} {
		write(t, "token", saved)
		fail(t, "just a token", "list", "--token-file", "token")
	}
}

func TestMissingOrMisplacedCredentialIsExplainedButNotEchoed(t *testing.T) {
	address := standIn(t, emptyConsole)
	t.Setenv(tokenVariable, "")
	t.Setenv(consoleVariable, "")
	for want, args := range map[string][]string{
		"no console is named":        {"revoke", notes},
		"there is no token":          {"revoke", notes, "--console", address},
		"cannot read the token file": {"list", "--console", address, "--token-file", secret},
		"with no user or query":      {"list", "--console", strings.Replace(address, "//", "//ci:"+secret+"@", 1)},
		"URL is not understood":      {"list", "--console", address + "?token=" + secret},
		"unknown flag: --token":      {"list", "--console", address, "--token", secret},
		"give one kind":              {"list", "--console", address, "--name", "other"},
	} {
		fail(t, want, args...)
		if got := widgets(args...); strings.Contains(got.stderr, secret) {
			t.Errorf("%q printed the token: %s", args, got.stderr)
		}
	}
}

func TestTokenGoesUnencryptedToLoopbackOnly(t *testing.T) {
	address := standIn(t, emptyConsole)
	for _, host := range []string{"127.0.0.1", "localhost", "Console.localhost"} {
		succeed(t, "list", "--console", strings.Replace(address, "127.0.0.1", host, 1)+"/")
	}
	// Connecting sends nothing yet.
	for _, host := range []string{"console.test", "localhost.test", "notlocalhost", "127.0.0.1.test", "192.0.2.1", "[2001:db8::1]"} {
		if _, err := (&consoleFlags{url: "https://" + host}).connect(); err != nil {
			t.Errorf("https://%s: %v", host, err)
		}
		if _, err := (&consoleFlags{url: "http://" + host}).connect(); err == nil || !strings.Contains(err.Error(), "unencrypted") {
			t.Errorf("http://%s: got %v", host, err)
		}
	}
}

func TestTokenDoesNotFollowARedirect(t *testing.T) {
	var arrived atomic.Int32
	address := standIn(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/moved/") {
			http.Redirect(w, r, "/moved"+r.URL.Path, http.StatusTemporaryRedirect)
			return
		}
		arrived.Add(1)
		emptyConsole(w, r)
	})
	succeed(t, "list", "--console", address+"/moved")
	fail(t, "the token is not sent on", "list")
	if arrived.Load() != 1 {
		t.Error("the redirect was followed")
	}
}

func TestServerThatIsNoConsoleIsNeverASuccess(t *testing.T) {
	inWorkspace(t)
	for _, answer := range []string{"", "<html>", "{}", "null"} {
		standIn(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, answer) })
		fail(t, "check that it is a widget_console", "list")
		fail(t, "check that it is a widget_console", "install", notes, "--catalog")
		for _, command := range []string{"install", "diff", "approve", "decline", "revoke", "disable", "enable"} {
			fail(t, "check that it is a widget_console", command, notes)
		}
	}
}
