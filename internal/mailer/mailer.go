// Package mailer sends one plain-text message, through a sendmail program or
// an SMTP server. Text in a header can never become another header. It tries
// once; trying again is up to the caller.
package mailer

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	netmail "net/mail"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/wneessen/go-mail"

	"github.com/bose-workflow/bose/internal/command"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/quote"
)

const (
	serverTimeout   = 2 * time.Minute
	maxHeader       = 64 << 10
	maxAddress      = 254 // RFC 5321
	maxSendmailTalk = 1 << 20
)

// A Transport is the way out for mail: Sendmail if it is set, else Host.
// A Port of 0 is 25, a TLS of "" is config.MailPreferTLS, and a CA of "" trusts the system's authorities.
type Transport config.Mail

// A Message is a mail. Each item of To and Cc may list several addresses,
// separated by commas.
type Message struct {
	From          string
	To, Cc        []string
	Subject, Body string
	ID            string // its Message-ID, without the angle brackets; "" makes a new one
	Automatic     bool   // no person wrote it, so no out-of-office reply is wanted
}

// Send returns nil once the program or the server has accepted the message.
func (t Transport) Send(ctx context.Context, message Message) error {
	if !config.Mail(t).Enabled() {
		return errors.New("no way to send mail is set: give the [mail] section of env/db.ini a sendmail program or an SMTP host")
	}
	err := t.send(ctx, message)
	if err != nil && t.Password != "" && strings.Contains(err.Error(), t.Password) { // a server may quote what it was sent
		return errors.New(strings.ReplaceAll(err.Error(), t.Password, "***"))
	}
	return err
}

func (t Transport) send(ctx context.Context, message Message) error {
	msg, err := message.compose()
	if err != nil {
		return err
	}
	if t.Sendmail != "" {
		return t.pipe(ctx, msg)
	}
	return t.submit(ctx, msg)
}

func (m Message) compose() (*mail.Msg, error) {
	from, badFrom := addresses("from", []string{m.From})
	to, badTo := addresses("to", m.To)
	cc, badCc := addresses("cc", m.Cc)
	if err := cmp.Or(badFrom, badTo, badCc); err != nil {
		return nil, err
	}
	if len(from) != 1 {
		return nil, errors.New("it needs one sender: pass from:, or set from in the [mail] section of env/db.ini")
	}
	if len(to) == 0 {
		return nil, errors.New("it has no recipient: give to: an address")
	}
	if err := checkHeader("subject", m.Subject); err != nil {
		return nil, err
	}
	if err := quote.CheckUTF8(m.Body); err != nil {
		return nil, fmt.Errorf("body: %w", err)
	}
	msg := mail.NewMsg(mail.WithNoDefaultUserAgent())
	msg.FromMailAddress(from[0])
	msg.ToMailAddress(to...)
	if len(cc) > 0 {
		msg.CcMailAddress(cc...)
	}
	msg.Subject(literalSubject(m.Subject))
	if m.ID != "" {
		msg.SetMessageIDWithValue(m.ID)
	}
	if m.Automatic {
		msg.SetGenHeader("Auto-Submitted", "auto-generated")
	}
	msg.SetBodyString(mail.TypeTextPlain, m.Body)
	return msg, nil
}

// literalSubject encodes the ASCII subjects that go-mail would pass as they are
// but a reader would not: one that looks encoded, or may be too long to fold.
func literalSubject(subject string) string {
	const longestLine, wordLength = 900, 10 // characters; a word may take 75 bytes
	if !strings.Contains(subject, "=?") && len(subject) < longestLine {
		return subject
	}
	var words []string
	for piece := range slices.Chunk([]rune(subject), wordLength) {
		words = append(words, "=?UTF-8?b?"+quote.Base64(string(piece))+"?=")
	}
	return strings.Join(words, " ")
}

func checkHeader(name, text string) error {
	if len(text) > maxHeader {
		return fmt.Errorf("%s: it is longer than %d bytes", name, maxHeader)
	}
	if strings.ContainsAny(text, "\r\n\x00") {
		return fmt.Errorf("%s: a header cannot hold a line break or NUL", name)
	}
	if err := quote.CheckUTF8(text); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func addresses(header string, lists []string) ([]*netmail.Address, error) {
	var all []*netmail.Address
	for _, list := range lists {
		if err := checkHeader(header, list); err != nil {
			return nil, err
		}
		if strings.TrimSpace(list) == "" {
			continue
		}
		parsed, err := netmail.ParseAddressList(list)
		if err != nil {
			return nil, fmt.Errorf("%s: %.300q is not an address such as \"Name <user@example.com>\" (%w)", header, list, err)
		}
		for _, address := range parsed {
			if len(address.Address) > maxAddress {
				return nil, fmt.Errorf("%s: an address is longer than %d bytes", header, maxAddress)
			}
		}
		all = append(all, parsed...)
	}
	return all, nil
}

// pipe does not use go-mail's sendmail support, which takes any warning for a
// failure and leaves the program's descendants running after a timeout.
func (t Transport) pipe(ctx context.Context, msg *mail.Msg) error {
	var wire bytes.Buffer
	if _, err := msg.WriteTo(&wire); err != nil {
		return err
	}
	result, err := command.Command{
		Argv:      []string{t.Sendmail, "-oi", "-t", "-f", msg.GetFrom()[0].Address},
		Stdin:     bytes.NewReader(bytes.ReplaceAll(wire.Bytes(), []byte("\r\n"), []byte("\n"))),
		MaxOutput: maxSendmailTalk,
	}.Run(ctx)
	if err == nil && result.Status != 0 {
		err = fmt.Errorf("%s exited with status %d: %.500s", t.Sendmail, result.Status, strings.TrimSpace(result.Stderr))
	}
	return err
}

func (t Transport) submit(ctx context.Context, msg *mail.Msg) error {
	tlsConfig, err := t.tlsConfig()
	if err != nil {
		return err
	}
	// go-mail heeds its context only while dialling, and leaves the connection
	// open after a failed greeting or login. Both are mended by closing it here.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	dial := func(dialCtx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(dialCtx, network, address)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		if t.TLS == config.MailImplicitTLS {
			return tls.Client(conn, tlsConfig), nil
		}
		return conn, nil
	}
	client, err := mail.NewClient(t.Host, append(t.options(), mail.WithDialContextFunc(dial), mail.WithTLSConfig(tlsConfig))...)
	if err != nil {
		return err
	}
	if err := client.DialAndSendWithContext(ctx, msg); err != nil && !msg.IsDelivered() {
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			err = fmt.Errorf("%w: set ca in the [mail] section of env/db.ini to the PEM file of the server's CA", err)
		}
		return fmt.Errorf("%s: %w", client.ServerAddr(), err)
	}
	return nil
}

// tlsConfig checks the server's certificate, unless TLS is only preferred: whoever
// could forge one could as well hide the offer of TLS. A password is the
// exception, since it is never sent in the clear either.
func (t Transport) tlsConfig() (*tls.Config, error) {
	settings := &tls.Config{ServerName: t.Host}
	if t.CA == "" {
		settings.InsecureSkipVerify = cmp.Or(t.TLS, config.MailPreferTLS) == config.MailPreferTLS && (t.Password == "" || isLocal(t.Host))
		return settings, nil
	}
	pem, err := os.ReadFile(t.CA)
	if err != nil {
		return nil, fmt.Errorf("cannot read the ca of the [mail] section: %w", err)
	}
	settings.RootCAs = x509.NewCertPool()
	if !settings.RootCAs.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s, the ca of the [mail] section, holds no certificate: give a PEM file", t.CA)
	}
	return settings, nil
}

func isLocal(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

func (t Transport) options() []mail.Option {
	policy := mail.TLSMandatory
	switch t.TLS {
	case "", config.MailPreferTLS:
		policy = mail.TLSOpportunistic
	case config.MailNoTLS, config.MailImplicitTLS: // no STARTTLS inside TLS
		policy = mail.NoTLS
	}
	options := []mail.Option{mail.WithTLSPolicy(policy), mail.WithPort(cmp.Or(t.Port, mail.DefaultPort)), mail.WithTimeout(serverTimeout)}
	if t.User == "" {
		return options
	}
	// PLAIN and LOGIN refuse to send a password in the clear to another host.
	return append(options, mail.WithUsername(t.User), mail.WithPassword(t.Password),
		mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin, mail.SMTPAuthCramMD5))
}
