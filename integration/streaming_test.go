package integration_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

func flush(w http.ResponseWriter) { _ = http.NewResponseController(w).Flush() }

func TestStartArrivesBeforeTheUpstreamEnds(t *testing.T) {
	t.Parallel()
	const head, event = "<title>t</title></head><body>", "data: <head>\n\n"
	app := upstream(t, func(w http.ResponseWriter, r *http.Request) {
		switch coding := r.URL.Path[1:]; coding {
		case "events":
			answer(w, http.StatusOK, event, "Content-Type: text/event-stream")
		case "page":
			answer(w, http.StatusOK, htmlStart+head, "Content-Type: text/html")
		default:
			answer(w, http.StatusOK, "", "Content-Type: text/html", "Content-Encoding: "+coding)
			encoder := encoderFor(coding, w)
			fmt.Fprint(encoder, htmlStart+head)
			_ = encoder.Flush()
		}
		flush(w)
		<-r.Context().Done()
	})
	overEachLayout(t, "reverse_proxy "+app, func(t *testing.T, c client) {
		page := htmlStart + builtInTag + head
		for path, want := range map[string]string{"/events": event, "/page": page, "/gzip": page, "/deflate": page, "/br": page, "/zstd": page} {
			res, err := c.open(http.MethodGet, path, "", "Accept-Encoding: gzip")
			must(t, err)
			got := make([]byte, len(want))
			_, err = io.ReadFull(decoderFor(t, res.Header.Get("Content-Encoding"), res.Body), got)
			if res.wantPolicy(defaultCSP); err != nil || string(got) != want {
				res.errorf("read %q (%v), want %q", got, err, want)
			}
			_ = res.Body.Close()
		}
	})
}

func TestEarlyHintsAndTrailersPass(t *testing.T) {
	t.Parallel()
	const hint = "</a.css>; rel=preload"
	app := upstream(t, func(w http.ResponseWriter, r *http.Request) {
		answer(w, http.StatusEarlyHints, "", "Link: "+hint)
		if r.URL.Query().Has("announced") {
			w.Header().Set("Trailer", "Checksum")
		}
		answer(w, http.StatusNotFound, "", "Content-Type: text/html")
		flush(w)
		fmt.Fprint(w, map[string]string{"/short": htmlStart, "/long": sourcePage(longText)}[r.URL.Path])
		w.Header().Set(http.TrailerPrefix+"Checksum", "1")
	})
	overEachLayout(t, "reverse_proxy "+app, func(_ *testing.T, c client) {
		for _, path := range []string{"/short", "/short?announced", "/long", "/long?announced"} {
			res := c.get(path, "Accept-Encoding: gzip").wantStatus(http.StatusNotFound).decoded().
				wantInBody(htmlStart + builtInTag).wantPolicy(defaultCSP).wantHeader("Checksum")
			if len(res.interim) != 1 || res.interim[0].status != http.StatusEarlyHints || res.interim[0].header.Get("Link") != hint {
				res.errorf("interim responses %v, want one 103 with its link", res.interim)
			}
			if got := res.Trailer.Values("Checksum"); len(got) != 1 {
				res.errorf("the trailer is %q, want it once", got)
			}
		}
	})
}

func TestPageWithNoTypeIsNormalizedAfterAFlush(t *testing.T) {
	t.Parallel()
	app := upstream(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = nil
		flush(w)
		time.Sleep(20 * time.Millisecond) // so that the proxy flushes the headers too
		fmt.Fprint(w, sourcePage("a"))
	})
	overEachLayout(t, "reverse_proxy "+app, func(_ *testing.T, c client) { c.get("/").wantBody(servedPage("a")) })
}

func TestBrokenPageIsNeverTakenForAWholeOne(t *testing.T) {
	t.Parallel()
	var text strings.Builder
	for i := range 100_000 {
		fmt.Fprint(&text, i, " ")
	}
	bodies := map[string]string{"identity": sourcePage(text.String())}
	for _, coding := range []string{"gzip", "deflate", "br", "zstd"} {
		bodies[coding] = encoded(coding, bodies["identity"])
	}
	app := upstream(t, func(w http.ResponseWriter, r *http.Request) {
		coding := r.URL.Path[1:]
		answer(w, http.StatusOK, bodies[coding][:len(bodies[coding])/2], "Content-Type: text/html", "Content-Encoding: "+coding)
		if flush(w); coding == "identity" {
			panic(http.ErrAbortHandler)
		}
	})
	overEachLayout(t, "reverse_proxy "+app, func(_ *testing.T, c client) {
		for coding := range bodies {
			if res, err := c.try(http.MethodGet, "/"+coding, "", "Accept-Encoding: gzip"); err == nil {
				res.wantStatus(http.StatusBadGateway)
			}
		}
	})
}

func TestWebSocketPassesBothWays(t *testing.T) {
	t.Parallel()
	app := upstream(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, stream, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nContent-Type: text/html\r\n\r\n")
		_, _ = io.Copy(conn, stream)
	})
	for _, outer := range []string{"", "encode gzip", block("scf_origin", "domain w.test", "publisher acme")} {
		s := serve(t, outer+"\nremote_components\nreverse_proxy "+app)
		conn, err := net.Dial("tcp", loopback(s.httpPort))
		must(t, err)
		must(t, conn.SetDeadline(time.Now().Add(patience)))
		fmt.Fprint(conn, "GET / HTTP/1.1\r\n"+onAcme+"\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nAccept-Encoding: gzip\r\n\r\n")
		stream := bufio.NewReader(conn)
		res, err := http.ReadResponse(stream, nil)
		must(t, err)
		fmt.Fprintln(conn, "<head>")
		if echo, err := stream.ReadString('\n'); res.StatusCode != http.StatusSwitchingProtocols || echo != "<head>\n" {
			t.Errorf("with %q: status %d, then %q (%v); want 101 and an echo", outer, res.StatusCode, echo, err)
		}
		must(t, conn.Close())
	}
}

func TestHugePagePassesInConstantMemory(t *testing.T) {
	t.Parallel()
	const size = 100 << 20
	piece := strings.Repeat("<p>Sixteen bytes", 4<<10)
	app := upstream(t, func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, htmlStart, "Content-Type: text/html")
		for range size / len(piece) {
			fmt.Fprint(w, piece)
		}
	})
	s := serve(t, "remote_components\nreverse_proxy "+app)
	before := s.allocated()
	res, err := s.client(t).open(http.MethodGet, "/", "")
	must(t, err)
	defer res.Body.Close()
	if n, err := io.Copy(io.Discard, res.Body); err != nil || n != int64(len(htmlStart+builtInTag)+size) {
		t.Errorf("read %d bytes (%v), want the page and the runtime", n, err)
	}
	if took := s.allocated() - before; took > size/5 {
		t.Errorf("Caddy allocated %d bytes for a page of %d", took, size)
	}
}

// allocated returns how many bytes Caddy has ever allocated, freed or not.
func (s *server) allocated() (total int) {
	s.t.Helper()
	var vars struct{ Memstats struct{ TotalAlloc int } }
	must(s.t, json.Unmarshal([]byte(s.admin(http.MethodGet, "/debug/vars", "").body), &vars))
	return vars.Memstats.TotalAlloc
}
