package mailer

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/http/httptest"
	"net/mail"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/bose-workflow/bose/internal/config"
)

var notice = Message{
	From:    "受注係 <orders@example.com>",
	To:      []string{`"山田, 太郎" <taro@example.com>, b@example.com`},
	Cc:      []string{"c@example.com"},
	Subject: strings.Repeat("ご注文を承りました ", 12) + "#1",
	Body:    "山田様\n.\n" + strings.Repeat("long ", 400) + "\n",
}

func checkNotice(t *testing.T, wire string) {
	t.Helper()
	for line := range strings.Lines(wire) {
		if len(line) > 998 || strings.ContainsFunc(line, func(r rune) bool { return r > '~' }) {
			t.Errorf("this line is not fit for mail: %q", line)
		}
	}
	msg, err := mail.ReadMessage(strings.NewReader(wire))
	if err != nil {
		t.Fatal(err)
	}
	subject, subjectErr := new(mime.WordDecoder).DecodeHeader(msg.Header.Get("Subject"))
	to, toErr := msg.Header.AddressList("To")
	body, bodyErr := io.ReadAll(quotedprintable.NewReader(msg.Body))
	if err := errors.Join(subjectErr, toErr, bodyErr); err != nil {
		t.Fatal(err)
	}
	if subject != notice.Subject || len(to) != 2 || to[0].Name != "山田, 太郎" || strings.ReplaceAll(string(body), "\r\n", "\n") != notice.Body {
		t.Errorf("the mail came as\n%s", wire)
	}
}

// A session takes mail from one signed-in client.
type session struct {
	delivered  chan<- session
	encrypted  bool
	signedIn   bool
	recipients []string
	wire       string
}

func (*session) Reset()                   {}
func (*session) Logout() error            { return nil }
func (*session) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if s.signedIn = user == "bose" && password == "sesame"; !s.signedIn {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (s *session) Mail(string, *smtp.MailOptions) error {
	if !s.signedIn {
		return smtp.ErrAuthRequired
	}
	return nil
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	if to == "gone@example.com" {
		return &smtp.SMTPError{Code: 550, Message: "no such user"}
	}
	s.recipients = append(s.recipients, to)
	return nil
}

func (s *session) Data(r io.Reader) error {
	wire, err := io.ReadAll(r)
	s.wire = string(wire)
	s.delivered <- *s
	return err
}

func listen(t *testing.T) (net.Listener, Transport) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener, Transport{Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, User: "bose", Password: "sesame"}
}

func serve(t *testing.T, certificate *tls.Config, implicit bool) (Transport, <-chan session) {
	t.Helper()
	delivered := make(chan session, 1)
	server := smtp.NewServer(smtp.BackendFunc(func(c *smtp.Conn) (smtp.Session, error) {
		_, encrypted := c.TLSConnectionState()
		return &session{delivered: delivered, encrypted: encrypted}, nil
	}))
	server.AllowInsecureAuth, server.TLSConfig, server.ErrorLog = true, certificate, log.New(io.Discard, "", 0)
	listener, transport := listen(t)
	if implicit {
		listener = tls.NewListener(listener, certificate)
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return transport, delivered
}

// trustedCertificate gives one for 127.0.0.1 that this test binary accepts.
func trustedCertificate(t *testing.T) *tls.Config {
	t.Helper()
	issuer := httptest.NewTLSServer(nil)
	defer issuer.Close()
	path := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SSL_CERT_FILE", path)
	return &tls.Config{Certificates: issuer.TLS.Certificates}
}

func TestSMTP(t *testing.T) {
	certificate := trustedCertificate(t)
	for _, mode := range []string{config.MailPreferTLS, config.MailStartTLS, config.MailImplicitTLS, config.MailNoTLS} {
		t.Run(mode, func(t *testing.T) {
			transport, delivered := serve(t, certificate, mode == config.MailImplicitTLS)
			transport.TLS = mode
			if err := transport.Send(t.Context(), notice); err != nil {
				t.Fatal(err)
			}
			got := <-delivered
			if got.encrypted != (mode != config.MailNoTLS) || !slices.Equal(got.recipients, []string{"taro@example.com", "b@example.com", "c@example.com"}) {
				t.Errorf("encrypted: %v, recipients: %v", got.encrypted, got.recipients)
			}
			checkNotice(t, got.wire)
		})
	}
}

func TestRefusedMailIsNotSent(t *testing.T) {
	for want, spoil := range map[string]func(*Transport, *Message){
		"550":                       func(_ *Transport, m *Message) { m.Cc = []string{"gone@example.com"} },
		"535":                       func(t *Transport, _ *Message) { t.Password = "wrong" },
		"does not support STARTTLS": func(t *Transport, _ *Message) { t.TLS = config.MailStartTLS },
		"subject: a header cannot":  func(_ *Transport, m *Message) { m.Subject = "hi\r\nBcc: x@example.com" },
		"to: a header cannot":       func(_ *Transport, m *Message) { m.To = []string{"a@example.com\nBcc: x@example.com"} },
		"from: a header cannot":     func(_ *Transport, m *Message) { m.From = "a@example.com\rX: y" },
		"is not an address":         func(_ *Transport, m *Message) { m.To = []string{"nobody"} },
		"no recipient":              func(_ *Transport, m *Message) { m.To = nil },
		"one sender":                func(_ *Transport, m *Message) { m.From = "" },
		"body: the text is not":     func(_ *Transport, m *Message) { m.Body = "\xff" },
	} {
		transport, delivered := serve(t, nil, false)
		message := notice
		spoil(&transport, &message)
		if err := transport.Send(t.Context(), message); err == nil || !strings.Contains(err.Error(), want) || len(delivered) > 0 {
			t.Errorf("got %v and %d mails, want %q", err, len(delivered), want)
		}
	}
}

func TestSubjectStaysText(t *testing.T) {
	for _, subject := range []string{"=?utf-8?q?x=0D=0ABcc:_a@example.com?=", strings.Repeat("x", 2000)} {
		transport, delivered := serve(t, nil, false)
		message := notice
		message.Subject = subject
		if err := transport.Send(t.Context(), message); err != nil {
			t.Fatal(err)
		}
		msg, err := mail.ReadMessage(strings.NewReader((<-delivered).wire))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := new(mime.WordDecoder).DecodeHeader(msg.Header.Get("Subject")); err != nil || got != subject {
			t.Errorf("%.50q was read as %.50q, %v", subject, got, err)
		}
	}
}

func TestContextInterruptsASilentServer(t *testing.T) {
	listener, transport := listen(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error)
	go func() { ended <- transport.Send(ctx, notice) }()
	conn, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	cancel()
	if err := <-ended; !errors.Is(err, net.ErrClosed) && !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func standIn(t *testing.T, script string) Transport {
	t.Helper()
	path := filepath.Join(t.TempDir(), "sendmail")
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	return Transport{Sendmail: path}
}

func TestSendmail(t *testing.T) {
	transport := standIn(t, `{ echo "$*"; cat; } >"$0.out"; echo only a warning >&2`)
	if err := transport.Send(t.Context(), notice); err != nil {
		t.Fatal(err)
	}
	out, err := os.ReadFile(transport.Sendmail + ".out")
	args, wire, _ := strings.Cut(string(out), "\n")
	if err != nil || args != "-oi -t -f orders@example.com" {
		t.Fatalf("got the arguments %q, %v", args, err)
	}
	checkNotice(t, wire)

	err = standIn(t, "echo queue is full >&2; exit 75").Send(t.Context(), notice)
	if err == nil || !strings.Contains(err.Error(), "status 75: queue is full") {
		t.Errorf("got %v", err)
	}
}
