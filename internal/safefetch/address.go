package safefetch

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"code.dny.dev/ssrf"
)

// attemptTimeout is how long one of a name's addresses may take before the next is tried.
const attemptTimeout = 5 * time.Second

// These say nothing of what a name resolves to: that is the network's own business.
var (
	errNotPublic = errors.New("its address is not public; a private one must be granted as that very IP address, or as localhost")
	errAdmin     = errors.New("that is the server's own admin port, which no permission opens")
	errNoAddress = errors.New("its name does not resolve")
	errNoAnswer  = errors.New("it does not accept connections")
)

var publicAddresses = ssrf.New()

func isPublic(ip netip.Addr) bool {
	raw := ip.As16()
	embedded := netip.AddrFrom4([4]byte(raw[12:]))
	switch {
	case ssrf.IPv6NAT64Prefix.Contains(ip): // how an IPv6-only server reaches all of IPv4
		return isPublic(embedded)
	case ip.Is6() && raw[8]&^3 == 0 && raw[9] == 0 && raw[10] == 0x5e && raw[11] == 0xfe && !isPublic(embedded): // ISATAP (RFC 5214 §6.1)
		return false
	}
	return ip.Zone() == "" && publicAddresses.SafeAddr(ip) == nil
}

// check holds an address to the host that a widget was granted.
//
// It depends on the host alone, not on the widget. So a pooled connection to a
// host is one that any widget with a grant for that host could have opened itself.
func (c *Client) check(host string, to netip.AddrPort) error {
	ip := to.Addr().Unmap()
	public := isPublic(ip)
	if c.opts.IsAdminPort(to.Port()) && (!public || isOwn(ip)) {
		return errAdmin
	}
	if literal, err := netip.ParseAddr(host); err == nil && literal.Unmap() == ip {
		return nil
	}
	if host == "localhost" && ip.IsLoopback() || host != "localhost" && public {
		return nil
	}
	return errNotPublic
}

func isOwn(ip netip.Addr) bool {
	own, err := net.InterfaceAddrs()
	return err != nil || slices.ContainsFunc(own, func(a net.Addr) bool {
		prefix, err := netip.ParsePrefix(a.String())
		return err == nil && prefix.Addr().Unmap() == ip
	})
}

type callKey struct{}

// callContext returns the context of the call that a dial is for. net/http lets a
// dial outlive its request, and a widget could pile up sockets that way.
func callContext(dial context.Context) context.Context {
	return dial.Value(callKey{}).(context.Context)
}

func (c *Client) dialTLS(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := c.dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(address) // dial has read it
	secured := tls.Client(conn, &tls.Config{ServerName: host, RootCAs: c.opts.RootCAs, NextProtos: []string{"h2", "http/1.1"}})
	if err := secured.HandshakeContext(callContext(ctx)); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return secured, nil
}

// dial looks a name up once, checks every answer, and connects only to those.
func (c *Client) dial(ctx context.Context, _, address string) (net.Conn, error) {
	ctx = callContext(ctx)
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, err
	}
	var ips []netip.Addr
	if literal, err := netip.ParseAddr(host); err == nil {
		ips = []netip.Addr{literal}
	} else if ips, err = c.opts.Lookup(ctx, host); err != nil || len(ips) == 0 {
		return nil, errNoAddress
	}
	for _, ip := range ips {
		if err := c.check(host, netip.AddrPortFrom(ip, uint16(port))); err != nil {
			return nil, err
		}
	}

	for i, ip := range ips {
		timeout := attemptTimeout
		if i == len(ips)-1 {
			timeout = DefaultTimeout
		}
		attempt, cancel := context.WithTimeout(ctx, timeout)
		conn, err := c.opts.Dial(attempt, netip.AddrPortFrom(ip.Unmap(), uint16(port)))
		cancel()
		if err == nil {
			return conn, nil
		}
	}
	return nil, cmp.Or(ctx.Err(), errNoAnswer)
}
