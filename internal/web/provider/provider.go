// Package provider signs people in through an OpenID provider, by the authorization code flow with PKCE.
// It gives the provider's claims once they are verified, and keeps nothing between the two halves of a sign-in.
package provider

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/ops/people"
)

// A Provider is safe for concurrent use.
type Provider struct {
	settings config.OIDC
	redirect string
	client   *http.Client
	// found is set by the first sign-in, so that a server starts, and takes tokens, while the provider is down.
	found atomic.Pointer[discovery]
}

type discovery struct {
	*oidc.Provider
	flow oauth2.Config
}

// New gives the provider of the settings, which sends people back to redirect.
func New(settings config.OIDC, redirect string) *Provider {
	return &Provider{settings: settings, redirect: redirect, client: &http.Client{Timeout: 10 * time.Second}}
}

func (p *Provider) discover(ctx context.Context) (*discovery, error) {
	if found := p.found.Load(); found != nil {
		return found, nil
	}
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, p.client), p.settings.Issuer)
	if err != nil {
		return nil, fmt.Errorf("cannot read the description of [oidc] issuer: %w", err)
	}
	var described struct {
		Scopes []string `json:"scopes_supported"`
	}
	if err := provider.Claims(&described); err != nil {
		return nil, err
	}
	found := &discovery{provider, oauth2.Config{
		ClientID: p.settings.ClientID, ClientSecret: p.settings.ClientSecret, Endpoint: provider.Endpoint(), RedirectURL: p.redirect, Scopes: p.scopes(described.Scopes),
	}}
	p.found.Store(found)
	return found, nil
}

// scopes asks for groups only where they are a scope, since providers refuse one that they do not know.
func (p *Provider) scopes(supported []string) []string {
	scopes := strings.Fields(strings.ReplaceAll(p.settings.Scopes, ",", " "))
	if len(scopes) == 0 {
		scopes = []string{"profile", "email"}
		if slices.Contains(supported, "groups") {
			scopes = append(scopes, "groups")
		}
	}
	return append([]string{oidc.ScopeOpenID}, slices.DeleteFunc(scopes, func(scope string) bool { return scope == oidc.ScopeOpenID })...)
}

// An Attempt is what the browser keeps while it is at the provider. Only the browser that has it can finish the sign-in.
type Attempt struct{ State, Nonce, Verifier string }

// Begin gives the provider's address to which the browser goes.
func (p *Provider) Begin(ctx context.Context) (string, Attempt, error) {
	d, err := p.discover(ctx)
	if err != nil {
		return "", Attempt{}, err
	}
	a := Attempt{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	return d.flow.AuthCodeURL(a.State, oidc.Nonce(a.Nonce), oauth2.S256ChallengeOption(a.Verifier)), a, nil
}

// Finish redeems the code with which the browser has come back. The caller has matched its state with the attempt's.
func (p *Provider) Finish(ctx context.Context, a Attempt, code string) (people.Claims, error) {
	d, err := p.discover(ctx)
	if err != nil {
		return people.Claims{}, err
	}
	ctx = oidc.ClientContext(ctx, p.client)
	token, err := d.flow.Exchange(ctx, code, oauth2.VerifierOption(a.Verifier))
	if refusal, refused := errors.AsType[*oauth2.RetrieveError](err); refused {
		// Its description may repeat the client's secret.
		return people.Claims{}, fmt.Errorf("the provider refused the code with %s %.40q: check [oidc] client_id and client_secret", refusal.Response.Status, refusal.ErrorCode)
	}
	if err != nil {
		return people.Claims{}, err
	}
	id, all, err := p.verify(ctx, d, token, a.Nonce)
	if err != nil {
		return people.Claims{}, err
	}
	if p.lacksSome(all) && d.UserInfoEndpoint() != "" {
		if err := all.complete(ctx, d, token, id.Subject); err != nil {
			return people.Claims{}, fmt.Errorf("cannot read the provider's user info: %w", err)
		}
	}
	return p.read(id, all)
}

func (p *Provider) verify(ctx context.Context, d *discovery, token *oauth2.Token, nonce string) (id *oidc.IDToken, all claims, err error) {
	raw, _ := token.Extra("id_token").(string) // Verify refuses the empty text
	id, err = d.Verifier(&oidc.Config{ClientID: p.settings.ClientID}).Verify(ctx, raw)
	if err != nil {
		return nil, nil, err
	}
	err = id.Claims(&all)
	switch party := all.text("azp"); {
	case nonce == "" || id.Nonce != nonce:
		err = errors.New("the ID token has the nonce of another sign-in")
	case party != "" && party != p.settings.ClientID:
		err = errors.New("the ID token was issued to another client")
	case id.Subject == "":
		err = errors.New("the ID token has no subject")
	}
	return id, all, err
}
