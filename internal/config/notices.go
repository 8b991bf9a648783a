package config

import (
	"net"
	"net/mail"
	"os"
	"strings"
	"time"
)

// Link gives the address of a page of the console, for a mail or an alert.
// Without a URL, it takes the console to be where this host would serve it.
func (s Serve) Link(path string) string {
	if s.URL != "" {
		return s.URL + path
	}
	host, port, _ := net.SplitHostPort(s.Listen) // it was checked when it was read
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host, _ = os.Hostname()
	}
	scheme := "http://"
	if s.Cert != "" {
		scheme = "https://"
	}
	return scheme + net.JoinHostPort(host, port) + path
}

// Enabled says whether there is a way to send mail.
func (m Mail) Enabled() bool { return m.Sendmail != "" || m.Host != "" }

// MessageID makes a Message-ID, without its angle brackets, of a unique text and the sender's domain.
func (m Mail) MessageID(unique string) string {
	const longest = 100 // so that the id fits its column
	from, err := mail.ParseAddress(m.From)
	if err != nil || len(from.Address) > longest {
		return unique + "@bose.invalid"
	}
	return unique + from.Address[strings.LastIndex(from.Address, "@"):]
}

// WatchEvery is how often a program looks for what tasks and alerts have to tell.
func (d Dispatcher) WatchEvery() time.Duration { return 10 * d.Poll }
