package safefetch

import (
	"context"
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

var guardian = ssrf.New()

func isPublic(ip netip.Addr) bool {
	raw := ip.As16()
	embedded := netip.AddrFrom4([4]byte(raw[12:]))
	switch {
	case ssrf.IPv6NAT64Prefix.Contains(ip): // how an IPv6-only server reaches all of IPv4
		return isPublic(embedded)
	case ip.Is6() && raw[8]&^3 == 0 && raw[9] == 0 && raw[10] == 0x5e && raw[11] == 0xfe && !isPublic(embedded): // ISATAP (RFC 5214 §6.1)
		return false
	}
	return ip.Zone() == "" && guardian.SafeAddr(ip) == nil
}

// check holds an address to the host that a widget was granted.
//
// It depends on the host alone, not on the widget. So a pooled connection to a
// host is one that any widget with a grant for that host could have opened itself.
func (c *Client) check(host string, to netip.AddrPort) error {
	ip := to.Addr().Unmap()
	public := isPublic(ip)
	if int(to.Port()) == c.opts.AdminPort && (!public || isOwn(ip)) {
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

// dial looks a name up once, checks every answer, and connects only to those.
func (c *Client) dial(ctx context.Context, _, address string) (net.Conn, error) {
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
		patience := attemptTimeout
		if i == len(ips)-1 {
			patience = DefaultTimeout
		}
		attempt, cancel := context.WithTimeout(ctx, patience)
		conn, err := c.opts.Dial(attempt, netip.AddrPortFrom(ip.Unmap(), uint16(port)))
		cancel()
		if err == nil {
			return conn, nil
		}
	}
	return nil, errNoAnswer
}
