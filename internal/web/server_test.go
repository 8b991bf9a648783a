package web

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/testkit"
)

// serve runs the site on a real server until the test ends.
func (s *site) serve(settings config.Serve, adjust func(*http.Server)) *Server {
	settings.Listen = "127.0.0.1:0"
	server, err := Listen(s.Context(), settings, slog.New(slog.DiscardHandler))
	s.check(err)
	adjust(server.http)
	stopped := make(chan error)
	go func() { stopped <- server.Serve(s.Context(), New(s.Ops, Options{})) }()
	s.Cleanup(func() { s.check(<-stopped) })
	return server
}

func TestASlowClientIsCutOff(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	server := s.serve(config.Serve{}, func(h *http.Server) { h.ReadHeaderTimeout, h.ReadTimeout = h.ReadHeaderTimeout/100, h.ReadTimeout/100 })
	for sent, want := range map[string]string{
		"GET /sign-in HTTP/1.1\r\nHost: x\r\n": "",
		"POST /sign-in HTTP/1.1\r\nHost: x\r\nContent-Type: application/x-www-form-urlencoded\r\nContent-Length: 99\r\n\r\ntoken=": "HTTP/1.1 408",
	} {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.listener.Addr().String())
		s.check(err)
		s.check(conn.SetDeadline(time.Now().Add(patience)))
		s.check(testkit.ErrorOf(io.WriteString(conn, sent)))
		if got, err := io.ReadAll(conn); err != nil || !strings.HasPrefix(string(got), want) {
			t.Errorf("%q got %q, %v", sent, got, err)
		}
		s.check(conn.Close())
	}
}

func TestWithACertificateTheCookieTravelsOnlyByTLS(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	issuer := httptest.NewTLSServer(nil) // for its certificate, and a client that trusts it
	defer issuer.Close()
	pair := issuer.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	s.check(err)
	settings := config.Serve{Cert: filepath.Join(t.TempDir(), "cert.pem"), Key: filepath.Join(t.TempDir(), "key.pem")}
	s.check(os.WriteFile(settings.Cert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}), 0o600))
	if _, err := Listen(context.Background(), settings, slog.New(slog.DiscardHandler)); err == nil || !strings.Contains(err.Error(), settings.Key) {
		t.Errorf("a missing key gave %v", err)
	}
	s.check(os.WriteFile(settings.Key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))

	server := s.serve(settings, func(*http.Server) {})
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL()+"/sign-in", strings.NewReader(values("token", s.secrets["admin"]).Encode()))
	s.check(err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	got, err := issuer.Client().Transport.RoundTrip(request)
	s.check(err)
	defer got.Body.Close()
	if cookies := got.Cookies(); got.TLS == nil || len(cookies) != 1 || !cookies[0].Secure {
		t.Errorf("signing in gave %s and the cookies %v", got.Status, cookies)
	}
}

func TestAPortInUseIsNamed(t *testing.T) {
	t.Parallel()
	address := strings.TrimPrefix(newSite(t).url, "http://")
	if _, err := Listen(t.Context(), config.Serve{Listen: address}, slog.New(slog.DiscardHandler)); err == nil || !strings.Contains(err.Error(), address) || !strings.Contains(err.Error(), "--listen") {
		t.Errorf("got %v", err)
	}
}
