package safefetch

import (
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func noAdmin(uint16) bool { return false }

func TestCertificateIsChecked(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(hello))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	trusted := x509.NewCertPool()
	trusted.AddCert(server.Certificate())
	fetch := func(roots *x509.CertPool) (*http.Response, error) {
		client := New(Options{IsAdminPort: noAdmin, RootCAs: roots})
		t.Cleanup(client.Close)
		return client.Do(t.Context(), []string{"net:" + server.URL}, Request{URL: server.URL})
	}
	response, err := fetch(trusted)
	if err != nil || response.ProtoMajor != 2 {
		t.Fatalf("got %v, %v", response, err)
	}
	response.Body.Close()
	if _, err := fetch(x509.NewCertPool()); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("got %v, want the certificate refused", err)
	}
}

func TestConnectionEndsWithItsCall(t *testing.T) {
	for scheme, reply := range map[string]string{
		"https": "", // a handshake that stalls
		"http":  "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: x\r\n\r\n",
	} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		closed := make(chan error, 1)
		go func() {
			defer listener.Close()
			conn, err := listener.Accept()
			if err == nil {
				defer conn.Close()
				_ = conn.SetDeadline(time.Now().Add(20 * time.Second))
				_, _ = conn.Read(make([]byte, 1))
				if _, _ = io.WriteString(conn, reply); reply == "" {
					cancel()
				}
				_, err = io.Copy(io.Discard, conn)
			}
			closed <- err
		}()
		origin := fmt.Sprintf("%s://%s", scheme, listener.Addr())
		if _, err := New(Options{IsAdminPort: noAdmin}).Do(ctx, []string{"net:" + origin}, Request{URL: origin}); err == nil {
			t.Errorf("%s: the fetch succeeded", scheme)
		}
		if err := <-closed; err != nil {
			t.Errorf("%s: the connection stayed open: %v", scheme, err)
		}
		cancel()
	}
}
