package runner

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/bose-workflow/bose/internal/httpcall"
	"github.com/bose-workflow/bose/internal/mailer"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/internal/store/outbox"
	"github.com/bose-workflow/bose/internal/webhook"
)

const (
	// mailsAtOnce stays below the number of connections that mail servers allow one client.
	mailsAtOnce = 4
	mailTimeout = 5 * time.Minute
	mailTaken   = 250 // SMTP's status
)

// refusedForGood are the statuses that blame the body, which would be the same next time.
var refusedForGood = []int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}

// notify makes one try to deliver a notice.
func (r *Runner) notify(ctx context.Context, l outbox.Launch, sent func()) attempt {
	var a attempt
	if l.Spec.Notice.To != "" {
		a = r.mail(ctx, l)
	} else {
		reader := r.secretReader()
		a = r.post(ctx, l, &reader, sent)
		a.Error, a.Output, a.Headers = reader.Mask.Message(a.Error), nil, nil
	}
	if a.Error != "" {
		r.options.Log.Warn("cannot deliver "+l.Spec.Label, "try", l.Tries+1, "error", a.Error)
	}
	return a
}

func (r *Runner) mail(ctx context.Context, l outbox.Launch) attempt {
	a, n := attempt{CallResult: model.CallResult{Status: -1}}, l.Spec.Notice
	select {
	case r.mailing <- struct{}{}:
		defer func() { <-r.mailing }()
	case <-ctx.Done():
		return a.failed(context.Cause(ctx))
	}
	ctx, cancel := context.WithTimeout(ctx, mailTimeout)
	defer cancel()
	if r.cfg.Mail.From == "" {
		return a.failed(errors.New("mail has no sender: set from in the [mail] section of env/db.ini"))
	}
	message := mailer.Message{From: r.cfg.Mail.From, To: []string{n.To}, Subject: n.Subject, Body: n.Body, ID: l.Key, Automatic: true}
	if err := mailer.Transport(r.cfg.Mail).Send(ctx, message); err != nil {
		return a.failed(err)
	}
	a.Status = mailTaken
	return a
}

// post signs each try anew, since a receiver refuses an old timestamp.
func (r *Runner) post(ctx context.Context, l outbox.Launch, reader *secret.Reader, sent func()) attempt {
	n := l.Spec.Notice
	read := func(name string) (string, error) {
		if name == "" {
			return "", nil
		}
		return reader.Read(secret.Named(name))
	}
	url, urlErr := read(n.URLSecret)
	key, keyErr := read(n.SigningKey)
	err := cmp.Or(urlErr, keyErr)
	header := http.Header{"Webhook-Id": {l.Key}}
	if err == nil && key != "" {
		header, err = webhook.Sign(key, l.Key, time.Now(), []byte(n.Body))
	}
	if err != nil {
		return attempt{CallResult: model.CallResult{Status: -1}}.failed(err)
	}
	header.Set("Content-Type", "application/json")
	l.Spec.Method, l.Spec.URL, l.Spec.Input = http.MethodPost, cmp.Or(url, n.URL), []byte(n.Body)
	for name := range header {
		l.Spec.Headers = append(l.Spec.Headers, model.Header{Name: name, Value: header.Get(name)})
	}
	a := r.request(ctx, l, reader.Mask, sent)
	// A wrong URL may be put right in its secret, and the size of the reply does not matter.
	a.hopeless = slices.Contains(refusedForGood, a.Status)
	switch {
	case httpcall.Succeeded(a.Status):
		a.Error = ""
	case a.Status > 0:
		a.Error = httpcall.Answered(a.Status)
	}
	return a
}
