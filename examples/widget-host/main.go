// Command widget-host is a small help desk that shows widgets. Its back end opens
// their sessions with a host key. It also plays the agents that they message, and
// the APIs that they fetch from. `make demo` runs it.
package main

import (
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"net"
	"net/http"
	"os"
	"time"
)

//go:embed public
var embedded embed.FS

var (
	listen          = flag.String("listen", "127.0.0.1:8090", "address of the help desk; port 0 picks a free one")
	console         = flag.String("console", "http://console.localhost:8080", "URL of the widget console")
	publisherListen = flag.String("publisher-listen", "127.0.0.1:8091", "address of the publisher's API; port 0 picks a free one")
	gate            = flag.String("gate", "http://widgets.localhost:8080", "the gate's origin setting, with the label of the publisher example for a *")
)

func main() {
	flag.Parse()
	log.Fatal(run(os.Getenv("WIDGETS_HOST_KEY"), os.Getenv("AGENTS_TOKEN"), os.Getenv("PUBLISHER_API_KEY")))
}

func run(hostKey, agentsToken, publisherKey string) error {
	if hostKey == "" || agentsToken == "" || publisherKey == "" {
		return errors.New("set WIDGETS_HOST_KEY to a host key of the console, AGENTS_TOKEN to the token in the gate's agents block, and PUBLISHER_API_KEY to the value of its secret")
	}
	public, fsErr := fs.Sub(embedded, "public")
	listener, listenErr := net.Listen("tcp", *listen)
	publisherListener, publisherErr := net.Listen("tcp", *publisherListen)
	if err := cmp.Or(fsErr, listenErr, publisherErr); err != nil {
		return err
	}
	desk, agents := new(helpDesk), &agents{token: agentsToken}

	mux := http.NewServeMux()
	// For the page.
	mux.Handle("GET /", signIn(http.FileServerFS(public)))
	mux.Handle("POST /sessions/{id}", forUser(newSessions(*console, hostKey).open))
	mux.Handle("GET /tickets", forUser(desk.list))
	mux.Handle("POST /tickets/{id}/comments", forUser(desk.addComment))
	mux.Handle("GET /inbox", forUser(agents.inbox))
	// For Caddy, on a widget's behalf.
	mux.Handle("GET /agents", agents.onlyCaddy(agents.list))
	mux.Handle("POST /agents", agents.onlyCaddy(agents.receive))
	mux.HandleFunc("GET /mock/services", mockServices)

	publisherMux := http.NewServeMux()
	publisherMux.HandleFunc("POST /answers", newPublisher("http://"+publisherListener.Addr().String(), *gate, publisherKey).suggest)

	fmt.Println(listener.Addr(), publisherListener.Addr())
	go func() { log.Fatal(serve(publisherListener, publisherMux)) }()
	return serve(listener, http.NewCrossOriginProtection().Handler(mux))
}

func serve(listener net.Listener, handler http.Handler) error {
	server := http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	return server.Serve(listener)
}

func sendJSON(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_ = json.NewEncoder(w).Encode(value) // a client that has left is no error of ours
}
