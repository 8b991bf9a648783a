package provider

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/bose-workflow/bose/internal/ops/people"
)

// claims are an object whose members the provider chooses.
type claims map[string]json.RawMessage

// find gives a claim by its name or, as in realm_access.roles, by its path.
func (c claims) find(name string) json.RawMessage {
	outer, inner, nested := strings.Cut(name, ".")
	var part claims
	if c[name] != nil || !nested || json.Unmarshal(c[outer], &part) != nil {
		return c[name]
	}
	return part.find(inner)
}

// text gives a claim that is a text, and "" for any other.
func (c claims) text(name string) (text string) {
	_ = json.Unmarshal(c.find(name), &text)
	return text
}

// texts gives a claim that is a list of texts. Some providers give a list of one as a plain text.
func (c claims) texts(name string) (texts []string) {
	if only := c.text(name); only != "" {
		return []string{only}
	}
	_ = json.Unmarshal(c.find(name), &texts) // what is no text names no group
	return texts
}

// lacksSome says whether the ID token leaves out a claim that the settings name, as some providers' do.
func (p *Provider) lacksSome(c claims) bool {
	s := p.settings
	return slices.ContainsFunc([]string{s.NameClaim, s.GroupsClaim, s.RolesClaim}, func(name string) bool { return name != "" && c.find(name) == nil })
}

// complete adds the claims of the provider's user info.
func (c *claims) complete(ctx context.Context, d *discovery, token *oauth2.Token, subject string) error {
	info, err := d.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err != nil {
		return err
	}
	if info.Subject != subject {
		return errors.New("it is of somebody else")
	}
	var more claims
	if err := info.Claims(&more); err != nil {
		return err
	}
	maps.Copy(more, *c)
	*c = more
	return nil
}

func (p *Provider) read(id *oidc.IDToken, c claims) (people.Claims, error) {
	s := p.settings
	read := people.Claims{Issuer: id.Issuer, Subject: id.Subject, Name: c.text(s.NameClaim), Groups: c.texts(s.GroupsClaim)}
	read.Mail, read.Language = c.text("email"), c.text("locale")
	if s.RolesClaim != "" {
		read.Roles = c.texts(s.RolesClaim)
	}
	// Some providers give the truth value as a text.
	if strings.Trim(string(c["email_verified"]), `"`) == "false" {
		read.Mail = ""
		if s.NameClaim == "email" {
			return read, errors.New("the name is an address that the provider has not verified")
		}
	}
	if read.Name == "" {
		return read, fmt.Errorf("the provider gives no claim %q: set [oidc] name_claim to one of %s", s.NameClaim, strings.Join(slices.Sorted(maps.Keys(c)), ", "))
	}
	return read, nil
}
