package integration_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
)

// dev is a running `caddy widgets dev`.
type dev struct {
	*server
	page string // its Host header
}

var devAddress = regexp.MustCompile(`http://(localhost:(\d+))/\n`)

func (s *server) dev(source string, flags ...string) dev {
	s.t.Helper()
	s.spawn(append([]string{"widgets", "dev", source, "--port", "0"}, flags...)...)
	eventually(s.t, "the page's address is printed", func() bool { return devAddress.MatchString(s.log()) })
	found := devAddress.FindStringSubmatch(s.log())
	s.httpPort, _ = strconv.Atoi(found[2]) // the pattern has only digits
	return dev{s, "Host: " + found[1]}
}

// await follows the page's state until it has part.
func (d dev) await(part string) string {
	d.t.Helper()
	res, err := d.client(d.t).open(http.MethodGet, "/state", "", d.page)
	must(d.t, err)
	defer res.Body.Close()
	var last string
	for lines := bufio.NewScanner(res.Body); lines.Scan(); {
		if lines.Text() != "" {
			last = lines.Text()
		}
		if strings.Contains(last, part) {
			return last
		}
	}
	d.t.Fatalf("no %q in the state: %s", part, last)
	return ""
}

func (d dev) awaitRevision(revision int) string {
	d.t.Helper()
	return d.await(fmt.Sprintf(`"revision":%d,`, revision))
}

type devSession struct {
	Token, URL string
	CallURL    string `json:"call_url"`
}

func (d dev) session() (s devSession) {
	d.t.Helper()
	must(d.t, json.Unmarshal([]byte(d.do(http.MethodPost, "/session?user=ana", d.page).wantStatus(200).body), &s))
	return s
}

func (d dev) request(method, address, body string, headers ...string) *response {
	d.t.Helper()
	u, err := url.Parse(address)
	must(d.t, err)
	return d.client(d.t).send(method, u.RequestURI(), body, append(headers, "Host: "+u.Host)...)
}

func (d dev) file(path string, headers ...string) *response {
	d.t.Helper()
	return d.request(http.MethodGet, d.session().URL+path, "", headers...)
}

func (d dev) call(method, params string) *response {
	d.t.Helper()
	s := d.session()
	return d.request(http.MethodPost, s.CallURL, fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params), "Authorization: Bearer "+s.Token)
}

func devManifest(fields string) string {
	return `{"manifestVersion": 1, "id": "acme.notes", "name": "Notes", "version": "1.0.0", ` + fields +
		` "contributes": {"panes": [{"name": "main", "label": "Notes"}]}}`
}

func devPackage(t *testing.T, fields string) string {
	t.Helper()
	return folderOf(t, files{"widget.json": devManifest(fields), "index.html": "<!doctype html><p>Hello", "index.js": "// first"})
}

func TestDevFollowsAFolderThroughBrokenSaves(t *testing.T) {
	t.Parallel()
	dir := devPackage(t, `"permissions": ["storage", "tickets:read"],`)
	writeFiles(t, dir, files{".git/config": "secret", "node_modules/a/index.js": "", "widget.sig": "from before the edits"})
	must(t, os.Symlink("a", filepath.Join(dir, "node_modules", "link")))
	d := newServer(t).dev(dir)
	wantInOutput(t, d.awaitRevision(1), "Left out: .git, node_modules.", `"problem":""`)
	d.file(".git/config").wantStatus(404)
	d.call("storage.set", `{"key": "k", "value": 7}`).wantInBody(`"result"`)
	d.call("agents.list", `{}`).wantInBody("was not granted agents:read")

	writeFiles(t, dir, files{".index.js.swp": "x", "#index.js#": "x", "index.js___jb_tmp___": "x", "widget.json": `{"manifestVersion": 1, "id`})
	must(t, os.Symlink("someone@host.1", filepath.Join(dir, ".#index.js"))) // Emacs's lock
	d.await(`"problem":"widget.json: line 1`)
	d.file("index.js").wantBody("// first")

	writeFiles(t, dir, files{"widget.json": "\ufeff" + devManifest(`"permissions": ["storage"],`), "index.js": "// second"})
	d.awaitRevision(2)
	d.file("index.js").wantBody("// second")
	d.file("index.js___jb_tmp___").wantStatus(404)

	must(t, os.Rename(dir, dir+"-away"))
	d.await("no such file")
	writeFiles(t, dir, files{"package.json": "{}"})
	d.await("a project that has to be built")
	must(t, os.RemoveAll(dir))
	writeFiles(t, dir+"-away", files{"widget.json": devManifest(`"permissions": ["storage", "tickets:read"],`), "index.js": "// first"})
	must(t, os.Rename(dir+"-away", dir))
	d.awaitRevision(3)
	d.file("index.js").wantBody("// first")

	d.do(http.MethodPost, "/mode?own_origins", d.page).wantStatus(200)
	d.file("index.js").wantBody("// first").wantInHeader("Content-Security-Policy", "allow-same-origin")
	d.call("storage.get", `{"key": "k"}`).wantInBody(`"value":7`)
}

func TestDevAnswersOnlyItsOwnPage(t *testing.T) {
	t.Parallel()
	d := newServer(t).dev(devPackage(t, ""))
	d.awaitRevision(1)
	own, entry := "Origin: http://"+strings.TrimPrefix(d.page, "Host: "), d.session().URL
	d.do(http.MethodPost, "/session?user=a", d.page, own, "Sec-Fetch-Site: same-origin").wantStatus(200)
	d.get("/", d.page, "Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document").wantStatus(200).wantHeader("X-Frame-Options", "DENY")
	d.request(http.MethodGet, entry, "", own).wantStatus(200)

	for _, header := range []string{"Origin: https://evil.example", "Origin: null", "Origin: http://localhost:1", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site"} {
		d.do(http.MethodPost, "/session?user=a", d.page, header).wantStatus(403)
		d.do(http.MethodPost, "/mode?own_origins", d.page, header).wantStatus(403)
		d.get("/host-script.js", d.page, header).wantStatus(403)
	}
	d.request(http.MethodGet, entry, "", "Origin: https://evil.example").wantStatus(403)
	for _, host := range []string{"evil.example", "localhost.evil.example", "a.widgets.localhost.evil.example", "other.localhost"} {
		d.do(http.MethodPost, "/session?user=a", "Host: "+host).wantStatus(421)
		d.request(http.MethodGet, strings.Replace(entry, "127.0.0.1", host, 1), "").wantStatus(421)
	}
}

// listeningAddresses returns those of a process's TCP sockets, as /proc writes them.
func listeningAddresses(t *testing.T, pid int) (addresses []string) {
	t.Helper()
	const listening = "0A"
	open, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	must(t, err)
	sockets := map[string]bool{}
	for _, fd := range open {
		target, _ := os.Readlink(fd) // it may have been closed since
		sockets[target] = true
	}
	for _, table := range []string{"tcp", "tcp6"} {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", pid, table)) // there may be no IPv6
		for line := range strings.Lines(string(text)) {
			if row := strings.Fields(line); row[3] == listening && sockets["socket:["+row[9]+"]"] {
				addresses = append(addresses, row[1])
			}
		}
	}
	return addresses
}

func TestDevListensOnLoopbackAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	s, home := newServer(t), t.TempDir()
	s.env = []string{"TMPDIR=" + home, "HOME=" + home}
	writeFiles(t, s.dir, files{"Caddyfile": "this is not read {"})
	d := s.dev(devPackage(t, `"permissions": ["storage"],`))
	d.awaitRevision(1)
	d.call("storage.set", `{"key": "k", "value": 7}`).wantInBody(`"result"`)
	d.do(http.MethodPost, "/mode?own_origins", d.page).wantStatus(200)

	addresses := strings.Join(listeningAddresses(t, s.process.Process.Pid), " ")
	if want := fmt.Sprintf(`^0100007F:%04[1]X( 0{25}1000000:%04[1]X)?$`, s.httpPort); !regexp.MustCompile(want).MatchString(addresses) {
		t.Errorf("it listens on %s", addresses)
	}
	output, err := s.run("widgets", "dev", ".", "--port", strconv.Itoa(s.httpPort))
	if err == nil || !strings.Contains(output, "give --port another") {
		t.Errorf("on a busy port: %v, %s", err, output)
	}

	entriesIn := func(dirs ...string) (names []string) {
		for _, dir := range dirs {
			entries, err := os.ReadDir(dir)
			must(t, err)
			for _, entry := range entries {
				names = append(names, entry.Name())
			}
		}
		return names
	}
	if running := entriesIn(home); len(running) != 1 {
		t.Errorf("while it runs, the temporary folder has %q", running)
	}
	s.stop()
	if left := entriesIn(home, s.dataHome, s.dir); len(left) != 1 {
		t.Errorf("it has left %q, of which only the Caddyfile was there", left)
	}
}

func TestDevRunsATrustedWidgetOnlyWhenToldTo(t *testing.T) {
	t.Parallel()
	s, zip := newServer(t), filepath.Join(t.TempDir(), "notes.zip")
	s.mustRun("widgets", "pack", devPackage(t, `"kind": "trusted",`), "--out", zip)
	d := s.dev(zip)
	d.await("start again with --allow-trusted")
	d.do(http.MethodPost, "/session?user=a", d.page).wantStatus(409)

	d = newServer(t).dev(zip, "--allow-trusted")
	d.awaitRevision(1)
	d.file("index.js").wantBody("// first")
}

func TestDevKeepsAWidgetFromThisMachine(t *testing.T) {
	t.Parallel()
	answer := func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "has the key: ", r.Header.Get("X-Key") == "open sesame")
	}
	backEnd, admin := "http://"+upstream(t, answer), upstream(t, answer)
	dir := devPackage(t, fmt.Sprintf(`"permissions": ["net:%s", "net:http://%s"],`, backEnd, admin))
	d := newServer(t).dev(dir)
	d.await("start again with --allow-private-network")
	d.do(http.MethodPost, "/session?user=a", d.page).wantStatus(409)

	s := newServer(t)
	s.env = []string{"CADDY_ADMIN=" + admin, "KEY=sesame"}
	d = s.dev(dir, "--allow-private-network", "--secret", "acme.notes "+backEnd+` X-Key "open {env.KEY}"`)
	d.awaitRevision(1)
	d.call("net.fetch", fmt.Sprintf(`{"url": %q}`, backEnd)).wantInBody("has the key: true")
	d.call("net.fetch", fmt.Sprintf(`{"url": "http://%s"}`, admin)).wantInBody("admin port")
}

func TestDevWaitsForADevServerAndKeepsItsAddressSecret(t *testing.T) {
	t.Parallel()
	var isUp, hasManifest atomic.Bool
	address := upstream(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !isUp.Load():
			panic(http.ErrAbortHandler)
		case r.URL.Path == "/app/widget.json" && hasManifest.Load():
			fmt.Fprint(w, devManifest(`"entry": "./pages/main.html",`))
		default:
			fmt.Fprint(w, "<!doctype html><p>", r.URL.RequestURI())
		}
	})
	d := newServer(t).dev(address + "/app")
	d.await("nothing answers at http://" + address + "/app/")
	isUp.Store(true)
	d.await("the dev server has no")
	hasManifest.Store(true)
	d.awaitRevision(1)

	base, err := url.Parse(d.session().URL)
	must(t, err)
	d.file("a.css?raw&x=1;2").wantBody("<!doctype html><p>/app/a.css?raw&x=1;2").
		wantInHeader("Content-Security-Policy", fmt.Sprintf("connect-src http://%[1]s/ ws://%[1]s/ data: blob:;", base.Host)).
		wantInHeader("Content-Security-Policy", "sandbox allow-scripts allow-forms allow-downloads;")
	d.file("worker.js", "Service-Worker: script").wantStatus(403)
	d.get("/_widgets/sdk.js", "Host: "+base.Host).wantStatus(200).wantInHeader("Content-Type", "javascript")
	for _, host := range []string{"127.0.0.1", "localhost", "guess.widgets.localhost"} {
		d.get("/app/a.css", "Host: "+host+":"+base.Port(), "Origin: null").wantNotInBody("<p>")
	}
}
