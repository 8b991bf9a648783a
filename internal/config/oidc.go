package config

import (
	"errors"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

// OIDC is the [oidc] section: the OpenID provider through which people sign in to the console.
type OIDC struct {
	Issuer       string
	ClientID     string
	ClientSecret string `json:"-"`
	Scopes       string // with spaces between them; "" leaves them to what the provider supports
	// The claims that hold a person's name, groups and roles. Roles are read only if their claim is named,
	// since a provider's "admin" may mean an admin of something else.
	NameClaim, GroupsClaim, RolesClaim string
	Session                            time.Duration
}

var defaultOIDC = OIDC{NameClaim: "preferred_username", GroupsClaim: "groups", Session: 12 * time.Hour}

// Enabled says whether there is a provider.
func (o OIDC) Enabled() bool { return o.Issuer != "" }

// String names the provider, without the client's secret.
func (o OIDC) String() string { return o.Issuer }

// GoString keeps the secret out of %#v too.
func (o OIDC) GoString() string { return o.String() }

func (o *OIDC) settings() []setting {
	return []setting{
		{"issuer", parsed(&o.Issuer, parseIssuer)},
		{"client_id", text(&o.ClientID)},
		{"client_secret", text(&o.ClientSecret)},
		{"scopes", text(&o.Scopes)},
		{"name_claim", text(&o.NameClaim)},
		{"groups_claim", text(&o.GroupsClaim)},
		{"roles_claim", text(&o.RolesClaim)},
		{"session", durationFrom(&o.Session, time.Minute)},
	}
}

func (o OIDC) finish(serve Serve) error {
	switch {
	case o.Enabled() != (o.ClientID != ""):
		return errors.New("needs both issuer and client_id, or neither")
	case o.Enabled() && serve.URL == "":
		return errors.New("needs [serve] url, the address at which people reach the console, since the provider sends them back there")
	}
	return nil
}

// parseIssuer takes plain HTTP only on this host, since the provider's keys and the client's secret travel that way.
func parseIssuer(text string) (string, error) {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" {
		return "", errors.New("write the provider's URL, such as https://login.example.com")
	}
	address, _ := netip.ParseAddr(u.Hostname()) // a name gives no address, which is no loopback
	if u.Scheme != "https" && (u.Scheme != "http" || !address.IsLoopback() && u.Hostname() != "localhost") {
		return "", errors.New("write a URL that begins with https://")
	}
	return strings.TrimSuffix(text, "/.well-known/openid-configuration"), nil
}

func parsePublicURL(text string) (string, error) {
	text = strings.TrimSuffix(text, "/")
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || !strings.EqualFold(text, u.Scheme+"://"+u.Host) {
		return "", errors.New("write the console's address with no path, such as https://bose.example.com")
	}
	return text, nil
}
