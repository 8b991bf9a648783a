package config_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bose-workflow/bose/internal/testkit"
)

// writeCertificate saves the standard library's test certificate, which is its
// own CA and is for 127.0.0.1, but not for localhost.
func writeCertificate(t *testing.T) (cert, key string) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	pair := server.TLS.Certificates[0]
	secret, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	write := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	return write("CERTIFICATE", pair.Certificate[0]), write("PRIVATE KEY", secret)
}

func TestSeveralHostsOverTLS(t *testing.T) {
	cert, key := writeCertificate(t)
	options := testkit.ServerOptions{Kind: testkit.MariaDB, Flags: []string{"--ssl-cert=" + cert, "--ssl-key=" + key}}
	a, b := testkit.PrivateServer(t, options), testkit.PrivateServer(t, options)
	db := a.Database(t)
	db.Hosts, db.TLS = append(db.Hosts, b.Database(t).Hosts...), cert
	b.Exec(t, "ALTER USER "+db.User+" IDENTIFIED BY '"+db.Password+"'")
	pool := testkit.Connect(t, db)
	pool.SetMaxIdleConns(0)
	servedBy := func(want *testkit.Server, when string) {
		t.Helper()
		var got string
		if err := pool.QueryRow("SELECT CONCAT('127.0.0.1:', @@port)").Scan(&got); err != nil || got != want.Nodes()[0].Addr() {
			t.Fatalf("%s, %q of %q serves: %v", when, got, db.Hosts, err)
		}
	}

	servedBy(a, "at first")
	misnamed, untrusted := db, db
	misnamed.Hosts = []string{strings.Replace(db.Hosts[0], "127.0.0.1", "localhost", 1)}
	untrusted.TLS = "true"
	for _, err := range []error{testkit.Connect(t, misnamed).Ping(), testkit.Connect(t, untrusted).Ping()} {
		if _, refused := errors.AsType[*tls.CertificateVerificationError](err); !refused {
			t.Errorf("a certificate that proves nothing gives %v", err)
		}
	}

	a.Kill()
	servedBy(b, "with the first dead")
	a.Start(t)
	servedBy(b, "with the first back")
	b.Exec(t, "SET GLOBAL read_only = ON")
	servedBy(a, "with the second read-only")
	a.Nodes()[0].Signal(t, syscall.SIGSTOP)
	servedBy(b, "with the first frozen")

	a.Kill()
	b.Kill()
	if err := pool.Ping(); err == nil || !strings.Contains(err.Error(), db.Hosts[0]) || !strings.Contains(err.Error(), db.Hosts[1]) {
		t.Errorf("with both dead, the error should name both: %v", err)
	}
}
