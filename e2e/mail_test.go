package e2e

import (
	"crypto/tls"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/emersion/go-smtp"
)

// A relaySession counts the mails that come encrypted.
type relaySession struct {
	conn      *smtp.Conn
	encrypted *atomic.Int32
}

func (relaySession) Reset()                               {}
func (relaySession) Logout() error                        { return nil }
func (relaySession) Mail(string, *smtp.MailOptions) error { return nil }
func (relaySession) Rcpt(string, *smtp.RcptOptions) error { return nil }

func (r relaySession) Data(mail io.Reader) error {
	if _, secure := r.conn.TLSConnectionState(); secure {
		r.encrypted.Add(1)
	}
	_, err := io.Copy(io.Discard, mail)
	return err
}

func TestMailThroughARelayWithItsOwnCertificate(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		issuer := httptest.NewTLSServer(nil)
		issuer.Close()
		s.Write("relay.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})))
		var encrypted atomic.Int32
		relay := smtp.NewServer(smtp.BackendFunc(func(c *smtp.Conn) (smtp.Session, error) { return relaySession{c, &encrypted}, nil }))
		relay.TLSConfig, relay.ErrorLog = &tls.Config{Certificates: issuer.TLS.Certificates}, log.New(io.Discard, "", 0)
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		s.Check(err)
		go func() { _ = relay.Serve(listener) }()
		defer relay.Close()

		s.Write("mail.spl", `DEFINE_SUBPROCESS main() {
			try (e) { send_mail(to: "a@example.com", subject: "hi"); write("sent"); catch MailEx: write(e.description); }
		}`)
		for settings, want := range map[string]string{
			"":                               "sent",
			"tls = preferred":                "sent",
			"tls = starttls\nca = relay.pem": "sent",
			"tls = starttls":                 "set ca in the [mail] section",
			"ca = mail.spl":                  "holds no certificate",
		} {
			s.Write("env/db.ini", "[mail]\nfrom = b@example.com\nhost = "+listener.Addr().String()+"\n"+settings+"\n")
			if got := s.OK("bose", "run", "mail.spl"); !strings.Contains(got, want) || (encrypted.Swap(0) == 1) != (want == "sent") {
				t.Errorf("with %q the flow wrote %q, want %q", settings, got, want)
			}
		}
	})
}
