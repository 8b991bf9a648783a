package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
)

// The values of Mail.TLS.
const (
	MailPreferTLS   = "preferred" // STARTTLS if the server offers it
	MailStartTLS    = "starttls"  // STARTTLS, or no mail
	MailImplicitTLS = "implicit"  // TLS from the first byte
	MailNoTLS       = "none"
)

// Mail is the [mail] section. At most one of Sendmail and Host is set, and a
// Host comes with its Port and TLS.
type Mail struct {
	From     string
	Sendmail string // a program that takes mail as sendmail does
	Host     string
	Port     int
	User     string
	Password string `json:"-"`
	TLS      string
	CA       string // a PEM file, or ""
}

// String says where mail goes, without the password.
func (m Mail) String() string {
	if m.Host == "" {
		return m.Sendmail
	}
	return fmt.Sprintf("smtp://%s:%d", m.Host, m.Port)
}

// GoString keeps the password out of %#v too.
func (m Mail) GoString() string { return m.String() }

// mailAnyTLS is the setting tls = true. The port then decides between STARTTLS and implicit TLS.
const mailAnyTLS = "true"

func (m *Mail) settings() []setting {
	modes := map[string]string{
		MailPreferTLS: MailPreferTLS, MailStartTLS: MailStartTLS, MailImplicitTLS: MailImplicitTLS,
		MailNoTLS: MailNoTLS, "ssl": MailImplicitTLS,
	}
	for word, on := range switches {
		modes[word] = MailNoTLS
		if on {
			modes[word] = mailAnyTLS
		}
	}
	return []setting{
		{"from", text(&m.From)},
		{"sendmail", text(&m.Sendmail)},
		{"host", text(&m.Host)},
		{"port", parsed(&m.Port, parsePort)},
		{"user", text(&m.User)},
		{passwordKey, text(&m.Password)},
		{"tls", oneOf(&m.TLS, modes, "true, false, preferred, starttls or implicit")},
		{"ca", text(&m.CA)},
	}
}

func (m *Mail) finish() error {
	const smtpPort, submissionPort, smtpsPort = 25, 587, 465
	if m.Host == "" {
		return nil
	}
	if m.Sendmail != "" {
		return errors.New("names both sendmail and a host: keep one")
	}
	if host, port, err := net.SplitHostPort(m.Host); err == nil {
		m.Host = host
		m.Port, err = parsePort(port)
		if err != nil {
			return fmt.Errorf("the port in host: %w", err)
		}
	}
	switch {
	case m.Port == smtpsPort && (m.TLS == "" || m.TLS == mailAnyTLS):
		m.TLS = MailImplicitTLS
	case m.TLS == mailAnyTLS, m.TLS == "" && m.Password != "":
		m.TLS = MailStartTLS
	case m.TLS == "":
		m.TLS = MailPreferTLS
	}
	usual := map[string]int{MailStartTLS: submissionPort, MailImplicitTLS: smtpsPort}
	m.Port = cmp.Or(m.Port, usual[m.TLS], smtpPort)
	return nil
}
