package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/http"
	"net/http/httptest"
	"net/mail"
	"slices"
	"strings"
	"sync"

	"github.com/emersion/go-smtp"

	"github.com/bose-workflow/bose/internal/webhook"
)

const (
	alertKey  = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3"
	alertPath = "/services/0123456789abcdefSECRET00"
)

// An arrival is a mail or a POST. The address of a POST is "url", and its subject is the first line of its text.
type arrival struct{ address, id, subject, body string }

// receivers are a test's SMTP and HTTP servers.
type receivers struct {
	*site
	mu       sync.Mutex
	arrivals []arrival
	refusing bool
	held     chan struct{} // while it is open, nothing that arrives is confirmed
}

// receivers starts the servers, and gives the site their addresses: in [mail], and in the secrets ALERT_URL and ALERT_KEY.
func (s *site) receivers() *receivers {
	r := &receivers{site: s}
	web := httptest.NewServer(r)
	s.T.Cleanup(web.Close)
	relay := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return mailbox{receivers: r}, nil }))
	relay.ErrorLog = log.New(io.Discard, "", 0)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.Check(err)
	go func() { _ = relay.Serve(listener) }()
	s.T.Cleanup(func() { relay.Close() })
	s.Write("env/db.ini", s.Read("env/db.ini")+"[mail]\nfrom = bose@example.com\nhost = "+listener.Addr().String()+"\n[serve]\nurl = https://bose.example\n")
	s.Env = append(s.Env, "ALERT_URL="+web.URL+alertPath, "ALERT_KEY="+alertKey)
	return r
}

func (r *receivers) take(a arrival) (taken bool) {
	r.mu.Lock()
	held, taken := r.held, !r.refusing
	if taken {
		r.arrivals = append(r.arrivals, a)
	}
	r.mu.Unlock()
	if held != nil {
		select {
		case <-held:
		case <-r.T.Context().Done():
		}
	}
	return taken
}

func (r *receivers) hold() (release func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	held := make(chan struct{})
	r.held = held
	return func() { close(held) }
}

func (r *receivers) refuse(refusing bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refusing = refusing
}

func (r *receivers) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil { // its sender was killed
		return
	}
	var post struct{ Text string }
	signed, err := webhook.Standard.Verify(alertKey, request.Header, body)
	if err != nil || json.Unmarshal(body, &post) != nil || request.URL.Path != alertPath {
		r.T.Errorf("a POST to %s: %v: %s", request.URL, err, body)
	}
	subject, _, _ := strings.Cut(post.Text, "\n")
	if !r.take(arrival{"url", signed.ID, subject, string(body)}) {
		http.Error(w, "there is no "+alertPath, http.StatusNotFound)
	}
}

type mailbox struct {
	relaySession
	receivers *receivers
}

func (m mailbox) Data(wire io.Reader) error {
	message, err := mail.ReadMessage(wire)
	if err != nil {
		return err
	}
	body, err := io.ReadAll(quotedprintable.NewReader(message.Body))
	if err != nil {
		return err
	}
	subject, err := new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
	if err == nil && !m.receivers.take(arrival{strings.Trim(message.Header.Get("To"), "<>"), message.Header.Get("Message-ID"), subject, string(body)}) {
		err = &smtp.SMTPError{Code: 451, Message: "try later"}
	}
	return err
}

// got gives what has arrived whose "ADDRESS: SUBJECT" has the text.
func (r *receivers) got(text string) []arrival {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.arrivals), func(a arrival) bool { return !strings.Contains(a.address+": "+a.subject, text) })
}

// await waits until each has arrived so many times, always under one id.
func (r *receivers) await(times int, texts ...string) {
	r.T.Helper()
	for _, text := range texts {
		r.Until(fmt.Sprintf("%q has arrived %d times", text, times), func() bool { return len(r.got(text)) >= times })
		if got := r.got(text); slices.ContainsFunc(got, func(a arrival) bool { return a.id == "" || a.id != got[0].id }) {
			r.T.Fatalf("it came under several ids: %q", got)
		}
	}
}

// expect runs a dispatcher until it is idle, and takes what has arrived, which must be just this, in any order.
func (r *receivers) expect(want ...string) []arrival {
	r.T.Helper()
	r.Settle()
	r.mu.Lock()
	defer r.mu.Unlock()
	var got []string
	arrivals := r.arrivals
	for _, a := range arrivals {
		got = append(got, a.address+": "+a.subject)
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		r.T.Fatalf("these arrived:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	r.arrivals = nil
	return arrivals
}
