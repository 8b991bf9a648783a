package httpcall

import (
	"strings"
	"testing"
)

var requestLines = map[string]string{
	"http://h/?q=山田 太郎":         "/?q=%E5%B1%B1%E7%94%B0%20%E5%A4%AA%E9%83%8E",
	" https://h/a b/c%2Fd \n":   "/a%20b/c%2Fd",
	"http://h/100%/é?x=%41&y=%": "/100%25/%C3%A9?x=%41&y=%",
	`http://h/{a}?j={"a":[1]}`:  "/%7Ba%7D?j={%22a%22:[1]}",
	"http://h?a=b+c#50% off":    "/?a=b+c",
	"http://h/\x82\xa0?\x82":    "/%82%A0?%82",
}

func TestAURLIsEscapedAsABrowserDoes(t *testing.T) {
	for address, want := range requestLines {
		if u, err := ParseURL(address); err != nil || u.RequestURI() != want {
			t.Errorf("%q gives %v, %v; want %s", address, u, err, want)
		}
	}
	for _, address := range []string{"", "h/s3cr3t", "ftp://h/s3cr3t", "http:///s3cr3t", "http://h/s3cr3t\r\nX: y", "http://u:s3cr3t@h:x/"} {
		if _, err := ParseURL(address); err == nil || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%q gives the error %v", address, err)
		}
	}
}

func FuzzParseURL(f *testing.F) {
	for address := range requestLines {
		f.Add(address)
	}
	f.Fuzz(func(t *testing.T, address string) {
		u, err := ParseURL(address)
		if err == nil && strings.ContainsFunc(u.RequestURI(), func(r rune) bool { return r <= ' ' || r > '~' }) {
			t.Errorf("%q gives the request line %q", address, u.RequestURI())
		}
	})
}
