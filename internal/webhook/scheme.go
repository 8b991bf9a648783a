// Package webhook checks the signature of a delivery as its provider's docs say, and reads
// its body. It has no store and no clock.
package webhook

import (
	"cmp"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Scheme is a provider's way to sign deliveries.
type Scheme string

// The schemes.
const (
	Standard Scheme = "standard" // Standard Webhooks
	Stripe   Scheme = "stripe"
	GitHub   Scheme = "github"
)

// Schemes lists them.
var Schemes = []Scheme{Standard, Stripe, GitHub}

// tolerance is how far a signed time may be from ours, as in the libraries of Stripe and of Standard Webhooks.
const tolerance = 5 * time.Minute

// mostSignatures bounds the work that a stranger can ask for. A sender gives two while it changes its key.
const mostSignatures = 10

// ErrKey is in the error for a secret that cannot be a key of its scheme. The fault is then ours, and not the sender's.
var ErrKey = errors.New("the secret is no key of Standard Webhooks, which is whsec_ or whpk_ and then Base64")

var errMismatch = errors.New("the signature does not match: check the secret, and that no proxy changes the body")

// Signed is what a signature vouches for, beside the body.
type Signed struct {
	ID string    // "" unless the scheme signs an id in a header
	At time.Time // zero if the scheme signs no time
}

// Verify checks a delivery's signature over its raw body. Its errors hold nothing of the secret.
func (s Scheme) Verify(secret string, header http.Header, body []byte) (Signed, error) {
	switch s {
	case Standard:
		return verifyStandard(secret, header, body)
	case Stripe:
		return verifyStripe(secret, header, body)
	case GitHub:
		return Signed{}, verifyGitHub(secret, header, body)
	}
	return Signed{}, fmt.Errorf("this version of BOSE knows no scheme %q", s)
}

// SignsTime says whether an old delivery is refused. If not, only the memory of its id stops a replay.
func (s Scheme) SignsTime() bool { return s != GitHub }

// CheckAge refuses a delivery that was signed too long before or after now.
func (s Signed) CheckAge(now time.Time) error {
	if s.At.IsZero() || now.Sub(s.At).Abs() <= tolerance {
		return nil
	}
	return fmt.Errorf("it was signed at %s, more than %.0f minutes from the time here, %s: check both clocks",
		s.At.UTC().Format(time.RFC3339), tolerance.Minutes(), now.UTC().Format(time.RFC3339))
}

func verifyStandard(secret string, header http.Header, body []byte) (Signed, error) {
	// Svix, whose scheme became the standard, gives the same headers under its own name.
	get := func(name string) string { return cmp.Or(header.Get("Webhook-"+name), header.Get("Svix-"+name)) }
	id, stamp, signatures := get("Id"), get("Timestamp"), strings.Fields(get("Signature"))
	at, isTime := parseStamp(stamp)
	if id == "" || !isTime || len(signatures) == 0 {
		return Signed{}, errors.New("it needs the headers webhook-id, webhook-timestamp (in Unix seconds) and webhook-signature")
	}
	version, matches, err := standardKey(secret, slices.Concat([]byte(id+"."+stamp+"."), body))
	if err != nil {
		return Signed{}, err
	}
	for _, signature := range signatures[:min(len(signatures), mostSignatures)] {
		encoded, ofVersion := strings.CutPrefix(signature, version+",")
		decoded, err := base64.StdEncoding.DecodeString(encoded)
		if ofVersion && err == nil && matches(decoded) {
			return Signed{id, at}, nil
		}
	}
	return Signed{}, errMismatch
}

// standardKey gives the version of the signatures that a secret can check, and the check for some content.
func standardKey(secret string, content []byte) (version string, matches func(signature []byte) bool, err error) {
	encoded, isPublic := strings.CutPrefix(secret, "whpk_")
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(encoded, "whsec_"), "="))
	switch {
	case err != nil || len(key) == 0 || isPublic && len(key) != ed25519.PublicKeySize:
		return "", nil, ErrKey
	case isPublic:
		return "v1a", func(signature []byte) bool { return ed25519.Verify(key, content, signature) }, nil
	}
	want := mac(key, "", content)
	return "v1", func(signature []byte) bool { return hmac.Equal(signature, want) }, nil
}

func verifyStripe(secret string, header http.Header, body []byte) (Signed, error) {
	var stamp string
	var signatures []string
	for item := range strings.SplitSeq(header.Get("Stripe-Signature"), ",") {
		switch name, text, _ := strings.Cut(strings.TrimSpace(item), "="); name {
		case "t":
			stamp = text
		case "v1":
			signatures = append(signatures, text)
		}
	}
	at, isTime := parseStamp(stamp)
	if !isTime || len(signatures) == 0 {
		return Signed{}, errors.New("it needs the header Stripe-Signature, with t= and v1=")
	}
	return Signed{At: at}, matchHex(mac([]byte(secret), stamp+".", body), signatures...)
}

func verifyGitHub(secret string, header http.Header, body []byte) error {
	signature, found := strings.CutPrefix(header.Get("X-Hub-Signature-256"), "sha256=")
	if !found {
		return errors.New("it needs the header X-Hub-Signature-256, which GitHub sends once its webhook has a secret")
	}
	return matchHex(mac([]byte(secret), "", body), signature)
}

func mac(key []byte, before string, body []byte) []byte {
	sum := hmac.New(sha256.New, key)
	sum.Write([]byte(before))
	sum.Write(body)
	return sum.Sum(nil)
}

func matchHex(want []byte, signatures ...string) error {
	for _, signature := range signatures {
		decoded, err := hex.DecodeString(signature)
		if err == nil && hmac.Equal(decoded, want) {
			return nil
		}
	}
	return errMismatch
}

// parseStamp takes no sign, so its result is never the zero time.
func parseStamp(text string) (time.Time, bool) {
	seconds, err := strconv.ParseUint(text, 10, 62)
	return time.Unix(int64(seconds), 0), err == nil
}
