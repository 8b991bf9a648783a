package webhook

import (
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"
)

func headers(pairs ...string) http.Header {
	header := http.Header{}
	for i := 0; i < len(pairs); i += 2 {
		header.Set(pairs[i], pairs[i+1])
	}
	return header
}

type example struct {
	scheme       Scheme
	secret, body string
	header       http.Header
	want         Signed
}

// The first is from the tests of Standard Webhooks' libraries, and the second from GitHub's docs.
// Stripe publishes none, so that signature comes from openssl dgst -sha256 -hmac.
func examples() []example {
	const id, body = "msg_p5jXN8AQM9LWM0D4loKWxJek", `{"test": 2432232314}`
	const key, signature = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
	at := time.Unix(1614265330, 0)
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	encode := base64.StdEncoding.EncodeToString
	return []example{
		{Standard, key, body, headers("webhook-id", id, "webhook-timestamp", "1614265330", "webhook-signature", "v1,b2xk "+signature), Signed{id, at}},
		{GitHub, "It's a Secret to Everybody", "Hello, World!",
			headers("X-Hub-Signature-256", "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"), Signed{}},
		{Stripe, "whsec_abcd", body, headers("Stripe-Signature", "t=1614265330,v1=00,v1=4821065db04372b72184c265889a9123bfa8df358c76a5d64bf55f11cf5e6ee5,v0=11"), Signed{At: at}},
		{Standard, key, body, headers("svix-id", id, "svix-timestamp", "1614265330", "svix-signature", signature), Signed{id, at}},
		{Standard, "whpk_" + encode(private[ed25519.SeedSize:]), body, headers("webhook-id", id, "webhook-timestamp", "1614265330",
			"webhook-signature", "v1a,"+encode(ed25519.Sign(private, []byte(id+".1614265330."+body)))), Signed{id, at}},
	}
}

func TestOnlyWhatWasSignedVerifies(t *testing.T) {
	for _, e := range examples() {
		if got, err := e.scheme.Verify(e.secret, e.header, []byte(e.body)); err != nil || got != e.want {
			t.Errorf("%s: got %v, %v", e.scheme, got, err)
		}
		refuses := func(what, secret string, header http.Header, body string) {
			if _, err := e.scheme.Verify(secret, header, []byte(body)); err == nil || strings.Contains(err.Error(), secret[6:]) {
				t.Errorf("%s with %s: %v", e.scheme, what, err)
			}
		}
		refuses("another body", e.secret, e.header, e.body+" ")
		refuses("another secret", e.secret[:7]+"Z"+e.secret[8:], e.header, e.body)
		for name, values := range e.header {
			changed := e.header.Clone()
			changed.Del(name)
			refuses("no "+name, e.secret, changed, e.body)
			changed.Set(name, strings.NewReplacer("1614265330", "1614265331", "msg_", "msg-", "v1,", "v2,", "v1a,", "v1,", "sha256", "sha1").Replace(values[0]))
			refuses("another "+name, e.secret, changed, e.body)
		}
	}
}

func TestASecretThatIsNoKeyIsOurFault(t *testing.T) {
	for _, secret := range []string{"whsec_", "not Base64!", "whpk_c2hvcnQ="} {
		if _, err := Standard.Verify(secret, examples()[0].header, nil); !errors.Is(err, ErrKey) {
			t.Errorf("%q: %v", secret, err)
		}
	}
}

func TestASignedTimeMustBeNear(t *testing.T) {
	now := time.Unix(1614265330, 0)
	for offset, fits := range map[time.Duration]bool{-300 * time.Second: true, -301 * time.Second: false, 300 * time.Second: true, 301 * time.Second: false} {
		if err := (Signed{At: now.Add(offset)}).CheckAge(now); (err == nil) != fits {
			t.Errorf("%v: %v", offset, err)
		}
	}
}

func TestAPathPicksTextOrANumber(t *testing.T) {
	const payload = `{"data": {"order": "odr_\u0031", "n": 12345678901234567890123, "none": null, "0": "zero"}, "items": [{"id": 7}], "on": true}`
	for path, want := range map[Path]string{
		"data.order": "odr_1", "data.n": "12345678901234567890123", "items.0.id": "7", "data.0": "zero",
		"data.none": "the body has no data.none", "Data.order": "the body has no Data.order", "items.1.id": "the body has no items.1.id",
		"data.order.x": "the body has no data.order.x", "on": "the body's on is neither text nor a number", "data": "the body's data is neither text nor a number",
	} {
		got, err := path.Pick([]byte(payload))
		if err != nil {
			got = err.Error()
		}
		if got != want || path.Check() != nil {
			t.Errorf("%s: got %q", path, got)
		}
	}
	for _, path := range []Path{"$.data", "items[0].id", "/data/order", ".data", "a..b"} {
		if path.Check() == nil {
			t.Errorf("%s passes for a path", path)
		}
	}
}

func FuzzNothingUnsignedVerifies(f *testing.F) {
	f.Add("t=1,v1=00", "1", []byte(`payload=%7B%22id%22%3A1%7D`))
	f.Add("v1,AA== v1a,", "99999999999999999999", []byte(`{"id": [`))
	f.Fuzz(func(t *testing.T, signature, stamp string, body []byte) {
		header := headers("webhook-id", "a", "webhook-timestamp", stamp, "webhook-signature", signature, "Stripe-Signature", signature, "X-Hub-Signature-256", signature)
		for _, scheme := range Schemes {
			if _, err := scheme.Verify("whsec_c2VjcmV0", header, body); err == nil {
				t.Errorf("%s took %q", scheme, signature)
			}
			scheme.EventID(scheme.Payload(body))
		}
	})
}
