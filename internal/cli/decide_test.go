package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/compare"
	"github.com/caddywidgets/caddy-widgets/internal/console"
	"github.com/caddywidgets/caddy-widgets/internal/gate"
)

const (
	someHash = "84a88724bdbd81ca462a5b6d19b1a053c9e87f1c79b4e1d7f761cf9fb01e7af7"
	someKey  = "5IOA-E6YM-TXSA-6GMQ"
)

func signedVersion(hash approvals.Hash, key approvals.Fingerprint) *gate.Version {
	return &gate.Version{Version: "1.0.0", Hash: hash, Signature: gate.Signature{State: approvals.SignedNew, Fingerprint: key}}
}

func reply(w http.ResponseWriter, body any) { _ = json.NewEncoder(w).Encode(body) }

// consoleOffering has v waiting, and passes on the body of each POST.
func consoleOffering(t *testing.T, v *gate.Version) <-chan string {
	t.Helper()
	approved := make(chan string, 10)
	standIn(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			body, _ := io.ReadAll(r.Body)
			approved <- string(body)
		}
		reply(w, gate.Widget{ID: notes, Waiting: v})
	})
	return approved
}

// typedOn returns standard input of some kind.
func typedOn(t *testing.T, kind fs.FileMode, text string) io.Reader {
	t.Helper()
	file, err := fstest.MapFS{"stdin": {Data: []byte(text), Mode: kind}}.Open("stdin")
	must(t, err)
	return file
}

func TestApproveSendsWhatItShowedOnlyAfterAYes(t *testing.T) {
	v := signedVersion(someHash, someKey)
	v.Permissions, v.Warnings = gate.Permissions(nil, []string{"agents:send"}), []string{"This widget gets full access."}
	approved := consoleOffering(t, v)
	for name, c := range map[string]struct {
		kind     fs.FileMode
		typed    string
		flags    []string
		approves bool
	}{
		"yes":            {fs.ModeCharDevice, "Y\r\n", nil, true},
		"no":             {fs.ModeCharDevice, "n\n", nil, false},
		"enter":          {fs.ModeCharDevice, "\n", nil, false},
		"end of input":   {fs.ModeCharDevice, "", nil, false},
		"a pipe":         {fs.ModeNamedPipe, "yes\n", nil, false},
		"both flags":     {fs.ModeNamedPipe, "", []string{"--hash", someHash, "--fingerprint", someKey}, true},
		"no fingerprint": {fs.ModeNamedPipe, "", []string{"--hash", someHash}, false},
		"another hash":   {fs.ModeCharDevice, "y\n", []string{"--hash", strings.Repeat("0", 64), "--fingerprint", someKey}, false},
		"an empty hash":  {fs.ModeCharDevice, "y\n", []string{"--hash", ""}, false},
	} {
		got := widgetsReading(typedOn(t, c.kind, c.typed), append([]string{"approve", notes}, c.flags...)...)
		prompt, _, _ := strings.Cut(got.stderr, "[y/N]")
		wantText(t, prompt, someHash, someKey, "Send messages to a user's agents", "WARNING", "full access")
		if (got.err == nil) != c.approves || (len(approved) == 1) != c.approves {
			t.Fatalf("%s: %d approvals were sent, and the error is %v", name, len(approved), got.err)
		}
		if c.approves {
			wantText(t, <-approved, fmt.Sprintf(`{"hash":%q,"fingerprint":%q,"seq":0,"signature_state":%q}`, someHash, someKey, approvals.SignedNew))
		}
	}
}

func TestConsoleTextCannotSteerTheTerminal(t *testing.T) {
	v := signedVersion(someHash, someKey)
	v.Name, v.Description, v.Author, v.Homepage = hostileText, hostileText, hostileText, hostileText
	consoleOffering(t, v)
	outputs := []string{widgets("approve", notes).stderr}

	standIn(t, func(w http.ResponseWriter, _ *http.Request) {
		reply(w, gate.Diff{ID: notes, To: v, Addresses: compare.Addresses{New: []compare.Address{{Address: hostileText, Path: hostileText}}}, Files: []compare.Change{
			{Path: hostileText, Diff: "+" + hostileText},
			{Path: hostileText, RenamedFrom: hostileText, Pieces: &compare.Pieces{Edits: []compare.Edit{{Before: hostileText, Added: hostileText}}}},
		}})
	})
	outputs = append(outputs, succeed(t, "diff", notes).stdout, succeed(t, "diff", notes, "--json").stdout)

	standIn(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusConflict)
		reply(w, map[string]string{"error": hostileText})
	})
	for _, output := range append(outputs, widgets("revoke", notes).stderr) {
		wantInert(t, output)
		wantText(t, output, `\u202e`)
	}
}

func TestWaitSucceedsOnlyIfThatVeryVersionRuns(t *testing.T) {
	ours := signedVersion(someHash, someKey)
	consoleThen := func(later ...any) {
		answers := make(chan any, 1+len(later))
		answers <- console.Installed{Widget: gate.Widget{ID: notes, Waiting: ours}, Version: approvals.Version{ID: notes, Hash: someHash, Fingerprint: someKey}}
		for _, answer := range later {
			answers <- answer
		}
		standIn(t, func(w http.ResponseWriter, r *http.Request) {
			select {
			case answer := <-answers:
				if status, ok := answer.(int); ok {
					http.Error(w, `{"error": "no"}`, status)
				} else {
					reply(w, answer)
				}
			case <-r.Context().Done():
			}
		})
	}
	install := []string{"install", "--catalog", notes, "--wait"}
	consoleThen(http.StatusServiceUnavailable, gate.Widget{ID: notes, Waiting: ours}, gate.Widget{ID: notes, Running: ours})
	succeed(t, install...)

	older, withAReason := signedVersion("another", someKey), *ours
	withAReason.Reason = "It phones home."
	for _, c := range []struct {
		want   string
		answer any
	}{
		{"was declined", gate.Widget{ID: notes, State: approvals.Approved, Running: older, Declined: ours}},
		{"was declined (“It phones home.”)", gate.Widget{ID: notes, Declined: &withAReason}},
		{"was revoked (“It phones home.”)", gate.Widget{ID: notes, Waiting: ours, Revoked: &withAReason}},
		{"taken the place", gate.Widget{ID: notes, State: approvals.Approved, Running: older}},
		{"taken the place", gate.Widget{ID: notes, State: approvals.Approved, Running: signedVersion(someHash, "")}},
		{"is disabled", gate.Widget{ID: notes, Stopped: ours}},
		{"answered 404", http.StatusNotFound},
	} {
		consoleThen(c.answer)
		fail(t, c.want, install...)
	}
	consoleThen()
	fail(t, "before --timeout", append(install, "--timeout", "1ms")...)
	fail(t, "write both", "install", notes, "--timeout", "1m")
}

func TestInstallNeverUploadsAPrivateKey(t *testing.T) {
	inWorkspace(t)
	posted := consoleOffering(t, nil)
	fail(t, "another package than was sent", "install", notes)
	<-posted
	write(t, notes+"/key.json", read(t, keyFile))
	if fail(t, "private signing key", "install", notes); len(posted) > 0 {
		t.Error("the package was sent")
	}
}
