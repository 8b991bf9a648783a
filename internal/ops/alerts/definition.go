package alerts

import (
	"cmp"
	"net/mail"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/httpcall"
	"github.com/bose-workflow/bose/internal/lazy"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/secret"
	alertstore "github.com/bose-workflow/bose/internal/store/alerts"
)

// An Event is what an alert looks for.
type Event string

// The events.
const (
	Incident     Event = "incident"
	Deadlock     Event = "deadlock"
	OldProcess   Event = "old-process"
	Schedule     Event = "schedule"
	Lag          Event = "lag"
	NoDispatcher Event = "no-dispatcher"
)

// Events lists them.
var Events = []Event{Incident, Deadlock, OldProcess, Schedule, Lag, NoDispatcher}

const (
	defaultSettle = "10s"
	defaultLag    = "1m"
	mostItems     = 50 // addresses, or scripts
)

// A Definition says what an alert looks for, and whom it tells.
type Definition struct {
	Name    string   `json:"name"`
	On      Event    `json:"on"`
	Scripts []string `json:"scripts,omitempty"` // names, or patterns with *
	Queue   string   `json:"queue,omitempty"`   // the call queue whose lag counts
	Limit   string   `json:"limit,omitempty"`   // of a process's age, or of the lag
	Settle  string   `json:"settle,omitempty"`  // how long a trouble must last, and then stay away

	Mail   []string `json:"mail,omitempty"`
	URL    string   `json:"url,omitempty"`    // or the name of the secret that holds it
	Secret string   `json:"secret,omitempty"` // the name of the secret that signs
	Start  string   `json:"start,omitempty"`  // a script
}

var (
	namePattern = lazy.Regexp(`^[\pL\pN][\pL\pN_.-]{0,63}$`)
	secretName  = lazy.Regexp(`^[A-Za-z_][\w.-]*$`)
	// tokenInPath matches what chat services put into the path of a webhook to keep it private.
	tokenInPath = lazy.Regexp(`[A-Za-z0-9_]{20}|[0-9a-fA-F-]{36}`)
)

func invalid(format string, args ...any) error { return ops.Refuse(ops.Invalid, format, args...) }

// Check refuses what is wrong with a definition, whatever the store holds.
func (d Definition) Check() error {
	_, err := d.rule()
	return err
}

func (d Definition) rule() (r alertstore.Rule, err error) {
	if !namePattern().MatchString(d.Name) {
		return r, invalid("%.70q cannot name an alert: use up to 64 letters, digits, _, . and -", d.Name)
	}
	if err := cmp.Or(d.checkEvent(), d.checkReceivers()); err != nil {
		return r, err
	}
	r = alertstore.Rule{Event: string(d.On), Queue: d.Queue, SigningKey: d.Secret, Start: d.Start}
	r.Scripts = append(r.Scripts, d.Scripts...)
	if d.On == Lag {
		d.Limit = cmp.Or(d.Limit, defaultLag)
	}
	var errs [4]error
	r.Limit, errs[0] = readDuration("limit", cmp.Or(d.Limit, "0"))
	r.Settle, errs[1] = readDuration("settle", cmp.Or(d.Settle, defaultSettle))
	r.Mail, errs[2] = readAddresses(d.Mail)
	r.URL, r.URLSecret, errs[3] = readURL(d.URL)
	if errs[0] == nil && d.Limit != "" && r.Limit == 0 {
		errs[0] = invalid("--limit must be more than 0")
	}
	return r, cmp.Or(errs[:]...)
}

func (d Definition) checkEvent() error {
	switch {
	case !slices.Contains(Events, d.On):
		return invalid("an alert needs an event: give --on incident, deadlock, old-process, schedule, lag or no-dispatcher")
	case d.On == OldProcess && d.Limit == "":
		return invalid("say which processes are too old, as in --limit 3d")
	case d.Limit != "" && d.On != OldProcess && d.On != Lag:
		return invalid("--limit goes only with --on old-process or lag")
	case d.Queue != "" && d.On != Lag:
		return invalid("--queue goes only with --on lag")
	case d.On == NoDispatcher && len(d.Scripts) > 0:
		return invalid("a dispatcher serves every script: leave out --script")
	case len(d.Scripts) > mostItems:
		return invalid("give at most %d scripts, or a pattern such as 'order*'", mostItems)
	}
	return cmp.Or(ops.CheckID("script name", d.Scripts...), ops.CheckOptionalID("queue name", d.Queue))
}

func (d Definition) checkReceivers() error {
	switch {
	case len(d.Mail) == 0 && d.URL == "" && d.Start == "":
		return invalid("an alert needs somebody to tell: give --mail ADDRESS, --url URL or --start SCRIPT")
	case d.On == NoDispatcher && d.Start != "":
		return invalid("with no dispatcher alive, no script would run: give --mail or --url")
	case d.Secret != "" && d.URL == "":
		return invalid("--secret signs what goes to --url: give that too")
	case d.Secret != "" && (!isSecretName(d.Secret) || strings.HasPrefix(d.Secret, "whsec_")):
		return invalid("--secret takes the name of an environment variable or of a file in [secrets] dir, such as ALERT_KEY, and not the value")
	}
	return nil
}

func isSecretName(text string) bool {
	return secretName().MatchString(text) && secret.CheckName(text) == nil
}

func readDuration(flag, text string) (time.Duration, error) {
	d, err := config.ParseDurationWithUnit(text)
	if err != nil {
		return 0, invalid("--%s is %.40q: %v", flag, text, err)
	}
	return d, nil
}

// readAddresses gives each address once. An item may list several.
func readAddresses(lists []string) (addresses []string, err error) {
	const longest = 254
	for _, list := range lists {
		parsed, err := mail.ParseAddressList(list)
		if err != nil || len(parsed) == 0 {
			return nil, invalid("%.80q is no mail address: write it like ops@example.com", list)
		}
		for _, a := range parsed {
			address := strings.Trim((&mail.Address{Address: a.Address}).String(), "<>") // with quotes, if it needs them
			if len(address) > longest || len(addresses) == mostItems {
				return nil, invalid("give at most %d addresses, each of at most %d bytes", mostItems, longest)
			}
			if !slices.Contains(addresses, address) {
				addresses = append(addresses, address)
			}
		}
	}
	return addresses, nil
}

// readURL tells a URL from the name of a secret. It refuses a URL that seems to hold a credential, and never quotes one.
func readURL(text string) (address, name string, err error) {
	const longest = 2000
	if text == "" || isSecretName(text) {
		return "", text, nil
	}
	u, err := httpcall.ParseURL(text)
	switch {
	case err != nil || len(text) > longest:
		return "", "", invalid("--url takes an http or https URL, or the name of the secret that holds one, such as SLACK_URL")
	case u.User != nil || u.RawQuery != "" || tokenInPath().MatchString(u.Path):
		return "", "", invalid("this URL seems to hold a credential, so it is not stored: put it into an environment variable of the dispatcher," +
			" or a file in [secrets] dir, and give that name, as in --url SLACK_URL")
	}
	return text, "", nil
}

func definitionOf(a alertstore.Alert) Definition {
	d := Definition{
		Name: a.Name, On: Event(a.Event), Scripts: a.Scripts, Queue: a.Queue, Settle: spell(a.Settle),
		Mail: a.Mail, URL: cmp.Or(a.URLSecret, a.URL), Secret: a.SigningKey, Start: a.Start,
	}
	if a.Limit > 0 {
		d.Limit = spell(a.Limit)
	}
	return d
}

// spell writes a duration as people type it, in the largest unit that it is a multiple of.
func spell(d time.Duration) string {
	for _, unit := range []struct {
		length time.Duration
		name   string
	}{{24 * time.Hour, "d"}, {time.Hour, "h"}, {time.Minute, "m"}} {
		if d > 0 && d%unit.length == 0 {
			return strconv.FormatInt(int64(d/unit.length), 10) + unit.name
		}
	}
	return d.String()
}
