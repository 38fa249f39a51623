// Command widget-host is a small application that shows widgets. Its back end
// opens their sessions with a host key, and also plays the agents that they
// message and the API that they fetch from. `make demo` runs it.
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

func main() {
	listen := flag.String("listen", "127.0.0.1:8090", "address to listen on; port 0 picks a free one")
	console := flag.String("console", "http://console.localhost:8080", "URL of the widget console")
	flag.Parse()
	log.Fatal(run(*listen, *console, os.Getenv("WIDGETS_HOST_KEY"), os.Getenv("AGENTS_TOKEN")))
}

func run(listen, console, hostKey, agentsToken string) error {
	if hostKey == "" || agentsToken == "" {
		return errors.New("set WIDGETS_HOST_KEY to a host key of the console, and AGENTS_TOKEN to the token in the gate's agents block")
	}
	public, fsErr := fs.Sub(embedded, "public")
	listener, listenErr := net.Listen("tcp", listen)
	if err := cmp.Or(fsErr, listenErr); err != nil {
		return err
	}
	agents := &agents{token: agentsToken}

	mux := http.NewServeMux()
	// For the page.
	mux.Handle("GET /", signIn(http.FileServerFS(public)))
	mux.Handle("POST /sessions/{id}", forUser(newSessions(console, hostKey).open))
	mux.Handle("GET /inbox", forUser(agents.inbox))
	// For Caddy, on a widget's behalf.
	mux.Handle("GET /agents", agents.onlyCaddy(agents.list))
	mux.Handle("POST /agents", agents.onlyCaddy(agents.receive))
	mux.HandleFunc("GET /mock/services", mockServices)

	fmt.Println(listener.Addr())
	server := http.Server{Handler: http.NewCrossOriginProtection().Handler(mux), ReadHeaderTimeout: 10 * time.Second}
	return server.Serve(listener)
}

func sendJSON(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	_ = json.NewEncoder(w).Encode(value) // a client that has left is no error of ours
}
