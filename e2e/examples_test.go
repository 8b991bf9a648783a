package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bose-workflow/bose/internal/config"
)

// TestFlowTests runs the tests that are written in SPL: those of bose test
// itself, and those of the examples. They must not depend on the zone.
func TestFlowTests(t *testing.T) {
	t.Parallel()
	for name, folder := range map[string]string{"own": "testdata/flowtests", "examples": "../scripts"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := t.TempDir()
			s := siteAt(t, home, config.DB{Driver: config.SQLite, Path: filepath.Join(home, "store.db")})
			s.Write("env/db.ini", "[time]\nzone = America/Los_Angeles\n")
			folder, err := filepath.Abs(folder)
			s.Check(err)
			run := s.Start("bose", "test", folder)
			if code := run.Wait(); code != 0 || run.Stderr.String() != "" {
				t.Errorf("exit code %d\n%s%s", code, &run.Stdout, &run.Stderr)
			}
		})
	}
}

// The tests below give the examples the real parts that their own tests stub.

func (s *site) compileExample(name string) {
	s.T.Helper()
	path, err := filepath.Abs(filepath.Join("..", "scripts", name))
	s.Check(err)
	s.OK("bose", "compile", path)
}

func TestExampleIsCalledBackBeforeItSleeps(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		asked, answered := make(chan [3]string), make(chan struct{})
		service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			select {
			case asked <- [3]string{r.FormValue("customer"), r.FormValue("process"), r.FormValue("subprocess")}:
			case <-r.Context().Done():
			}
			select {
			case <-answered:
			case <-r.Context().Done():
			}
			w.WriteHeader(http.StatusAccepted)
		}))
		t.Cleanup(service.Close)
		s.compileExample("http_callback.spl")
		s.OK("bose", "start", "http_callback.spl", "chk 1", "--data", fmt.Sprintf(`{"url": %q, "customer": "佐藤 & Co"}`, service.URL))
		s.Dispatcher()
		select {
		case form := <-asked:
			if form[0] != "佐藤 & Co" {
				t.Errorf("the service was asked about %q", form[0])
			}
			s.OK("subprocess_continue", form[1], form[2], "--data", `{"score": 720}`)
			close(answered)
		case <-s.Context().Done():
			t.Fatal("the service was never asked")
		}
		if got := s.OK("bose", "wait", "chk 1"); got != "720\n" {
			t.Errorf("the result is %q", got)
		}
	})
}

func TestExampleCompensatesOverHTTP(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		var mu sync.Mutex
		var keys []string
		shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			if keys = append(keys, r.Header.Get("Idempotency-Key")); r.URL.Path == "/charge" {
				w.WriteHeader(http.StatusPaymentRequired)
			}
		}))
		t.Cleanup(shop.Close)
		s.compileExample("order_saga.spl")
		s.OK("bose", "start", "order_saga.spl", "o", "--data", fmt.Sprintf(`{"shop": %q, "item": "tea", "amount": 4200}`, shop.URL))
		s.Settle()
		mu.Lock()
		defer mu.Unlock()
		if want := []string{"o:reserve", "o:charge", "o:refund", "o:release"}; !slices.Equal(keys, want) {
			t.Errorf("the shop saw %q, want %q", keys, want)
		}
	})
}

func TestExampleSendsMail(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.Write("sendmail", "#!/bin/sh\ncat >>\"$0.out\"\n")
		s.Write("env/db.ini", "[mail]\nfrom = shop@example.com\nsendmail = "+s.Path("sendmail")+"\n")
		s.compileExample("overdue_mail.spl")
		s.OK("bose", "start", "overdue_mail.spl", "inv_1", "--data", `{"name": "Yamada", "address": "yamada@example.com", "amount": 48000}`)
		s.Settle()
		mail, err := os.ReadFile(s.Path("sendmail.out"))
		s.Check(err)
		for _, want := range []string{"yamada@example.com", "Subject: Invoice inv_1", "Please pay 48000 yen"} {
			if !strings.Contains(string(mail), want) {
				t.Errorf("the mail lacks %q:\n%s", want, mail)
			}
		}
	})
}
