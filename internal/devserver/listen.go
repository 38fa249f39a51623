package devserver

import (
	"fmt"
	"net"
	"strconv"
)

// The page, an opaque widget's gate and the hashed origins are three sites, as in production.
const (
	pageHost      = "localhost"
	gateHost      = "127.0.0.1"
	widgetsDomain = "widgets.localhost"
)

func pageOrigin(port string) string { return "http://" + net.JoinHostPort(pageHost, port) }

// listen takes the first port that is free, from port to spare ports after it.
func listen(port, spare int) ([]net.Listener, error) {
	listeners, err := listenOnLoopback(port)
	for next := port + 1; err != nil && next <= port+spare; next++ {
		listeners, err = listenOnLoopback(next)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen on port %d: %w; stop what is using it, or give --port another", port, err)
	}
	return listeners, nil
}

// listenOnLoopback takes the port in IPv6 too. Browsers try that first for
// localhost, and would reach whichever other program has it.
func listenOnLoopback(port int) ([]net.Listener, error) {
	v4, err := net.Listen("tcp4", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, err
	}
	v6, err := net.Listen("tcp6", net.JoinHostPort("::1", strconv.Itoa(portOf(v4))))
	switch {
	case err == nil:
		return []net.Listener{v4, v6}, nil
	case !hasIPv6():
		return []net.Listener{v4}, nil
	}
	_ = v4.Close() // nothing has used it
	return nil, err
}

func hasIPv6() bool {
	listener, err := net.Listen("tcp6", "[::1]:0")
	return err == nil && listener.Close() == nil
}

func portOf(listener net.Listener) int { return listener.Addr().(*net.TCPAddr).Port }
