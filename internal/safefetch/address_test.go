package safefetch

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
)

const (
	publicV4 = "93.184.215.14"
	publicV6 = "2606:2800:21f:cb07:6820:80da:af6b:8b2c"
)

// network stands in for the resolver and the dialer. Whatever address is
// dialled, the connection goes to the test's own loopback server.
type network struct {
	*Client
	mu      sync.Mutex
	answers map[string][][]string // by name, then by look-up; the last repeats
	lookups int
	dialled []string
}

func newNetwork(t *testing.T, handler http.HandlerFunc, answers map[string][][]string) *network {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	n := &network{answers: answers}
	n.Client = New(Options{
		IsAdminPort: func(port uint16) bool { return port == 2019 },
		Lookup: func(_ context.Context, host string) (ips []netip.Addr, err error) {
			n.mu.Lock()
			defer n.mu.Unlock()
			n.lookups++
			turns := n.answers[host]
			if len(turns) == 0 {
				return nil, errors.New("lookup on 10.0.0.53: no such host")
			}
			if len(turns) > 1 {
				n.answers[host] = turns[1:]
			}
			for _, text := range turns[0] {
				ips = append(ips, netip.MustParseAddr(text))
			}
			return ips, nil
		},
		Dial: func(_ context.Context, to netip.AddrPort) (net.Conn, error) {
			n.mu.Lock()
			defer n.mu.Unlock()
			n.dialled = append(n.dialled, to.String())
			return net.Dial("tcp", server.Listener.Addr().String())
		},
	})
	t.Cleanup(n.Close)
	return n
}

func hello(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") }

func (n *network) fetch(r Request, permissions ...string) (string, error) {
	response, err := n.Do(context.Background(), permissions, r)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func (n *network) get(url string, permissions ...string) (string, error) {
	return n.fetch(Request{URL: url}, permissions...)
}

// specialPurpose are the ranges of IANA's two special-purpose registries, and multicast.
var specialPurpose = strings.Fields(`
	0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24
	192.31.196.0/24 192.52.193.0/24 192.88.99.0/24 192.168.0.0/16 192.175.48.0/24 198.18.0.0/15 198.51.100.0/24
	203.0.113.0/24 224.0.0.0/4 240.0.0.0/4 255.255.255.255/32
	::/128 ::1/128 64:ff9b:1::/48 100::/64 100:0:0:1::/64 2001::/23 2001::/32 2001:2::/48 2001:20::/28 2001:db8::/32
	2002::/16 2620:4f:8000::/48 3fff::/20 5f00::/16 fc00::/7 fe80::/10 fec0::/10 ff00::/8`)

func ends(prefix netip.Prefix) []netip.Addr {
	last := prefix.Addr().AsSlice()
	for bit := prefix.Bits(); bit < 8*len(last); bit++ {
		last[bit/8] |= 0x80 >> (bit % 8)
	}
	end, _ := netip.AddrFromSlice(last)
	return []netip.Addr{prefix.Addr(), end}
}

// embeddings are the ways to write an IPv4 address inside an IPv6 one.
func embeddings(ip netip.Addr) (all []string) {
	for _, prefix := range []string{"::ffff:", "::", "::ffff:0:", "64:ff9b::", "2606:2800::5efe:", "2606:2800::200:5efe:"} {
		all = append(all, prefix+ip.String())
	}
	v4 := ip.As4()
	return append(all, netip.AddrFrom16([16]byte{0x20, 0x02, v4[0], v4[1], v4[2], v4[3], 15: 1}).String())
}

func TestNameReachesOnlyPublicAddresses(t *testing.T) {
	try := func(answers ...string) (*network, error) {
		n := newNetwork(t, hello, map[string][][]string{"api.example": {answers}})
		_, err := n.get("http://api.example/", "net:http://api.example")
		return n, err
	}
	for _, answer := range []string{publicV4, publicV6, "::ffff:" + publicV4, "64:ff9b::" + publicV4, "172.32.0.0", "100.128.0.0"} {
		if _, err := try(answer); err != nil {
			t.Errorf("%s: %v", answer, err)
		}
	}

	refused := [][]string{{publicV4, "10.0.0.1"}, {"::1", publicV6}, {publicV4, publicV6, "169.254.169.254"}, {publicV6 + "%eth0"}}
	for _, text := range specialPurpose {
		for _, ip := range ends(netip.MustParsePrefix(text)) {
			refused = append(refused, []string{ip.String()})
			if ip.Is4() {
				for _, embedded := range embeddings(ip) {
					refused = append(refused, []string{embedded})
				}
			}
		}
	}
	for _, answers := range refused {
		n, err := try(answers...)
		if err == nil || !strings.Contains(err.Error(), "not public") || len(n.dialled) > 0 {
			t.Errorf("%v: got %v after dialling %v, want a refusal", answers, err, n.dialled)
		}
	}
}

func TestPrivateAddressNeedsAGrantOfItself(t *testing.T) {
	answers := map[string][][]string{"localhost": {{"::1", "127.0.0.1"}}, "db.corp.example": {{"10.0.0.5"}}}
	for _, c := range []struct {
		url, grant, dials string
	}{
		{"http://10.0.0.5:81/", "net:http://10.0.0.5:81", "10.0.0.5:81"},
		{"http://[FD00:0::5]/", "net:http://[fd00::5]", "[fd00::5]:80"},
		{"http://LocalHost:3000/", "net:http://localhost:3000", "[::1]:3000"},
		{"http://db.corp.example/", "net:http://db.corp.example", ""},
		{"http://db.corp.example/", "net:http://*.corp.example", ""},
		{"http://127.0.0.1:3000/", "net:http://localhost:3000", ""},
		{"http://localhost:3000/", "net:http://127.0.0.1:3000", ""},
		{"http://10.0.0.5/", "net:http://*.0.0.5", ""},
	} {
		// Another grant of the address itself must not rub off on a name.
		n := newNetwork(t, hello, answers)
		_, err := n.get(c.url, c.grant, "net:http://10.0.0.5:82")
		if (err == nil) != (c.dials != "") || strings.Join(n.dialled, " ") != c.dials {
			t.Errorf("%s with %s: got %v after dialling %v, want %q", c.url, c.grant, err, n.dialled, c.dials)
		}
	}

	n := newNetwork(t, hello, map[string][][]string{"localhost": {{"10.0.0.5"}}})
	if _, err := n.get("http://localhost/", "net:http://localhost"); err == nil {
		t.Error("localhost reached an address that is not loopback")
	}
}

func TestOtherSpellingsOfAnAddressAreNotGranted(t *testing.T) {
	n := newNetwork(t, hello, nil)
	grants := []string{"net:http://127.0.0.1", "net:http://*.example.com"}
	if _, err := n.get("http://127.0.0.1:80/", grants...); err != nil {
		t.Fatal(err)
	}
	for _, host := range []string{"2130706433", "0x7f000001", "0177.0.0.1", "127.1", "127.0.0.1.", "127.000.000.001", "0x7f.0.0.1",
		"[::ffff:127.0.0.1]", "[::1]", "[::1%25lo]", "0", "0.0.0.0", "127.0.0.1:81", "*.example.com"} {
		if _, err := n.get("http://"+host+"/", grants...); !errors.As(err, new(*NotGrantedError)) {
			t.Errorf("%s: got %v, want it not to be granted", host, err)
		}
	}
	if len(n.dialled) != 1 || n.lookups > 0 {
		t.Errorf("dialled %v after %d look-ups", n.dialled, n.lookups)
	}
}

func TestAdminPortIsRefusedWhateverWasGranted(t *testing.T) {
	n := newNetwork(t, hello, map[string][][]string{"localhost": {{"127.0.0.1"}}, "api.example": {{publicV4}}})
	for _, host := range []string{"localhost", "127.0.0.1", "127.0.0.2", "0.0.0.0", "[::1]", "[::]", "[::ffff:127.0.0.1]", "172.17.0.1"} {
		if _, err := n.get("http://"+host+":2020/", "net:http://"+host+":2020"); err != nil {
			t.Errorf("%s on another port: %v", host, err)
		}
		if _, err := n.get("http://"+host+":2019/", "net:http://"+host+":2019"); err == nil || !strings.Contains(err.Error(), "admin") {
			t.Errorf("%s: got %v, want the admin port refused", host, err)
		}
	}
	if _, err := n.get("http://api.example:2019/", "net:http://api.example:2019"); err != nil {
		t.Errorf("another machine's port 2019: %v", err)
	}
}

func TestAnswerThatChangesIsCheckedAgain(t *testing.T) {
	n := newNetwork(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Connection", "close") },
		map[string][][]string{"api.example": {{publicV4}, {"127.0.0.1"}}})
	if _, err := n.get("http://api.example/", "net:http://api.example"); err != nil || n.lookups != 1 {
		t.Fatalf("got %v after %d look-ups", err, n.lookups)
	}
	if _, err := n.get("http://api.example/", "net:http://api.example"); err == nil || !slices.Equal(n.dialled, []string{publicV4 + ":80"}) {
		t.Errorf("got %v after dialling %v", err, n.dialled)
	}
}

func TestPooledConnectionIsOfNoUseWithoutItsGrant(t *testing.T) {
	n := newNetwork(t, hello, map[string][][]string{"db.example": {{"10.0.0.5"}}})
	for range 2 {
		if _, err := n.get("http://10.0.0.5/", "net:http://10.0.0.5"); err != nil || len(n.dialled) != 1 {
			t.Fatalf("got %v after dialling %v, want one connection used twice", err, n.dialled)
		}
	}
	for _, url := range []string{"http://10.0.0.5/", "http://db.example/"} {
		if body, err := n.get(url, "net:http://db.example"); err == nil {
			t.Errorf("%s gave %q", url, body)
		}
	}
}

func TestErrorsKeepTheNetworksAddressesToThemselves(t *testing.T) {
	n := newNetwork(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		map[string][][]string{"db.example.com": {{"10.0.0.5"}}, "api.example.com": {{publicV4}}})
	for _, host := range []string{"db", "api", "missing"} {
		if _, err := n.get("http://"+host+".example.com/", "net:http://*.example.com"); err == nil || strings.Contains(err.Error(), ".0.0.") {
			t.Errorf("%s: got %v", host, err)
		}
	}
}
