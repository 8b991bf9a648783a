// Package people keeps users and groups, signs people in, and says who can act for whom.
//
// A name is one person, whether it is that of a user, of a token or of both. A token has its own
// right, and somebody who signs in through the provider has those of their groups.
package people

import (
	"cmp"
	"context"
	"errors"
	"net/mail"
	"slices"
	"strings"

	"golang.org/x/text/language"

	"github.com/bose-workflow/bose/internal/calendar/civil"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/spell"
	"github.com/bose-workflow/bose/internal/store"
	peoplestore "github.com/bose-workflow/bose/internal/store/people"
)

// A Contact says how to write to a user or a group.
type Contact = peoplestore.Contact

// A User is a person.
type User struct {
	peoplestore.User
	// Revision differs after an edit. An edit that gives one needs it to match.
	Revision string `json:"revision"`
}

func describeUser(v *ops.View, u peoplestore.User) User {
	u.Groups = append([]string{}, u.Groups...)
	u.AwayFrom, u.AwayUntil = v.Local(u.AwayFrom), v.Local(u.AwayUntil)
	u.Created, u.SignedIn = v.Local(u.Created), v.Local(u.SignedIn)
	return User{u, userRevision(u)}
}

func userRevision(u peoplestore.User) string {
	return store.Digest(u.Mail, u.Language, strings.Join(u.Groups, "\n"))
}

// Users lists the users by name.
func Users(ctx context.Context, o *ops.Ops) ([]User, error) {
	return ops.List(ctx, o, peoplestore.Users, describeUser)
}

// FindUser finds one user.
func FindUser(ctx context.Context, o *ops.Ops, name string) (User, error) {
	if err := ops.CheckID("user name", name); err != nil {
		return User{}, err
	}
	v, err := o.Look(ctx)
	if err != nil {
		return User{}, err
	}
	users, err := peoplestore.WithPrincipals(ctx, o.Store, name)
	i := slices.IndexFunc(users, func(u peoplestore.User) bool { return u.Name == name })
	if i < 0 {
		return User{}, cmp.Or(err, notFound(ctx, o, "user", name))
	}
	return describeUser(v, users[i]), nil
}

// ContactChanges gives the parts of a contact that are to change. A nil one stays as it is, and "" is none.
type ContactChanges struct {
	Mail     *string `json:"mail"`
	Language *string `json:"language"`
}

// normalize checks the changes, and spells them as they are stored.
func (c *ContactChanges) normalize() error {
	if c.Mail != nil && *c.Mail != "" {
		address := addressOf(*c.Mail)
		if address == "" {
			return ops.Blame("mail", ops.Refuse(ops.Invalid, "%.200q is no mail address: give one, such as sato@example.com", *c.Mail))
		}
		c.Mail = &address
	}
	if c.Language != nil && *c.Language != "" {
		spoken := languageOf(*c.Language)
		if spoken == "" {
			return ops.Refuse(ops.Invalid, "the language is %.40q: give en or ja", *c.Language)
		}
		c.Language = &spoken
	}
	return nil
}

func (c ContactChanges) apply(to *Contact) {
	if c.Mail != nil {
		to.Mail = *c.Mail
	}
	if c.Language != nil {
		to.Language = *c.Language
	}
}

// addressOf gives the bare address of "Sato <sato@example.com>", or "" if the text is not one address.
func addressOf(text string) string {
	const longest = 254
	address, err := mail.ParseAddress(text)
	if err != nil || len(address.Address) > longest {
		return ""
	}
	return address.Address
}

// languageOf gives the language of a tag such as ja-JP, or "" if BOSE does not speak it.
func languageOf(text string) string {
	tag, err := language.Parse(strings.TrimSpace(text))
	base, confidence := tag.Base()
	if err != nil || confidence != language.Exact || !slices.Contains([]string{"en", "ja"}, base.String()) {
		return ""
	}
	return base.String()
}

// UserChanges gives the parts of a user that are to change. A nil one stays as it is.
type UserChanges struct {
	ContactChanges
	Groups *[]string `json:"groups"`
}

// checkName also refuses space at the ends, which nobody would see in a list.
func checkName(what, name string) error {
	if strings.TrimSpace(name) != name {
		return ops.Refuse(ops.Invalid, "the %s %.200q begins or ends with a space: leave that out", what, name)
	}
	return ops.Blame("name", ops.CheckID(what, name))
}

// AddUser adds a user. Their groups must exist.
func AddUser(ctx context.Context, o *ops.Ops, name string, c UserChanges) (User, error) {
	return changeUser(ctx, o, name, expected{}, c)
}

// EditUser changes a user who has that revision, or any if it is "".
func EditUser(ctx context.Context, o *ops.Ops, name, revision string, c UserChanges) (User, error) {
	if c == (UserChanges{}) {
		return User{}, ops.Refuse(ops.Invalid, "there is nothing to change: give mail, language or groups")
	}
	return changeUser(ctx, o, name, expected{exists: true, revision: revision}, c)
}

// expected is how a change must find its user or its group.
type expected struct {
	exists   bool
	revision string // "" is any
}

func changeUser(ctx context.Context, o *ops.Ops, name string, want expected, c UserChanges) (User, error) {
	if err := cmp.Or(checkName("user name", name), c.normalize()); err != nil {
		return User{}, err
	}
	v, err := o.Look(ctx)
	if err != nil {
		return User{}, err
	}
	changed, err := peoplestore.ChangeUser(ctx, o.Store, name, func(u *peoplestore.User, exists bool, groups []peoplestore.Group) *store.Refusal {
		switch {
		case exists && !want.exists:
			return store.Refuse(store.IDInUse, name, "there is a user %q already", name)
		case !exists && want.exists:
			return store.Refuse(store.NotApplicable, name, "there is no user %q", name)
		case want.revision != "" && want.revision != userRevision(*u):
			return store.RefuseChanged(model.PeopleChanged, name, "the user %q was edited since you saw them", name)
		}
		c.apply(&u.Contact)
		if c.Groups == nil {
			return nil
		}
		u.Groups = slices.Compact(slices.Sorted(slices.Values(*c.Groups)))
		known := ops.Mapped(groups, func(g peoplestore.Group) string { return g.Name })
		for _, group := range u.Groups {
			if !slices.Contains(known, group) {
				return store.Refuse(store.Invalid, "groups", "there is no group %.200q%s: add the group first", group, spell.Hint(group, known))
			}
		}
		return nil
	})
	return describeUser(v, changed), explain(ctx, o, "user", err)
}

// explain turns the refusal of a change to a "user" or a "group" into an *ops.Error.
func explain(ctx context.Context, o *ops.Ops, kind string, err error) error {
	r, refused := errors.AsType[*store.Refusal](err)
	switch {
	case !refused:
		return err
	case r.Reason == store.NotApplicable:
		return notFound(ctx, o, kind, r.Subject)
	case r.Reason == store.IDInUse:
		return ops.Blame("name", ops.Refuse(ops.Conflict, "%v", r).Offer("change it", kind, "edit", r.Subject, "--help"))
	case r.Reason == store.Changed:
		return ops.Changed(r.Change, "%v", r).Offer("see it", kind, "list")
	}
	return ops.Blame(r.Subject, ops.Refuse(ops.Invalid, "%v", r)) // its subject is the field
}

func notFound(ctx context.Context, o *ops.Ops, kind, name string) error {
	d, _ := Load(ctx, o) // a failure to find near names must not hide the refusal
	names := d.groups
	if kind == "user" {
		names = d.names()
	}
	return ops.Refuse(ops.NotFound, "there is no %s %q", kind, name).Suggest(name, names).Offer("add it", kind, "add", name).Offer("list them", kind, "list")
}

// Removed names a user, a group or a token that was removed.
type Removed struct {
	Name string `json:"name"`
}

// RemoveUser removes a user, and ends their sign-ins. A token of that name stays.
func RemoveUser(ctx context.Context, o *ops.Ops, name string) error {
	if err := ops.CheckID("user name", name); err != nil {
		return err
	}
	removed, err := peoplestore.RemoveUser(ctx, o.Store, name)
	if err == nil && !removed {
		return notFound(ctx, o, "user", name)
	}
	return err
}

// An Absence names a deputy for a time. The zero Absence says that the user is back.
type Absence struct {
	Deputy string `json:"deputy"`
	From   string `json:"from"`  // a time as people write it; "" is now
	Until  string `json:"until"` // when they are back; "" is until they say so
}

// SetAway lets a deputy see and answer a person's tasks. People name their own deputies, and an admin anybody's.
func SetAway(ctx context.Context, o *ops.Ops, name string, a Absence) (User, error) {
	if name != o.Actor.Name {
		if err := o.AdminOnly("name a deputy for somebody else"); err != nil {
			return User{}, err
		}
	}
	v, err := o.Look(ctx)
	if err != nil {
		return User{}, err
	}
	absence, err := a.read(ctx, o, name)
	if err != nil {
		return User{}, err
	}
	changed, err := peoplestore.ChangeUser(ctx, o.Store, name, func(u *peoplestore.User, _ bool, _ []peoplestore.Group) *store.Refusal {
		u.Absence = absence
		return nil
	})
	return describeUser(v, changed), err
}

func (a Absence) read(ctx context.Context, o *ops.Ops, name string) (absence peoplestore.Absence, err error) {
	d, err := Load(ctx, o)
	switch {
	case err != nil:
		return absence, err
	case !d.Knows(name):
		return absence, notFound(ctx, o, "user", name)
	case a == Absence{}:
		return absence, nil
	case a.Deputy == "" || a.Deputy == name:
		return absence, ops.Blame("deputy", ops.Refuse(ops.Invalid, "name somebody else as the deputy"))
	case !slices.Contains(d.Deputies(name), a.Deputy):
		e := ops.Refuse(ops.Invalid, "%.200q is nobody who answers tasks, so cannot be a deputy", a.Deputy).Suggest(a.Deputy, d.Deputies(name))
		return absence, ops.Blame("deputy", e.Offer("list the users", "user", "list"))
	}
	absence.Deputy = a.Deputy
	absence.AwayFrom, _, err = o.ReadTime(ctx, a.From)
	if err != nil {
		return absence, ops.Blame("from", err)
	}
	absence.AwayUntil, err = o.FutureTime(ctx, "the absence would end", a.Until)
	if err == nil && !absence.AwayUntil.IsZero() && !absence.AwayUntil.After(absence.AwayFrom) {
		err = ops.Refuse(ops.Invalid, "the absence would end at %s, before it has begun: give the time of the return", civil.Stamp(absence.AwayUntil))
	}
	return absence, ops.Blame("until", err)
}

// An Account is what people may read of themselves.
type Account struct {
	User
	Rights    []ops.Right `json:"rights"`
	DeputyFor []string    `json:"deputy_for"` // those for whom they act now
}

// OwnAccount describes the actor, who need not be a user.
func OwnAccount(ctx context.Context, o *ops.Ops) (Account, error) {
	v, err := o.Look(ctx)
	if err != nil {
		return Account{}, err
	}
	users, err := peoplestore.WithPrincipals(ctx, o.Store, o.Actor.Name)
	own := Account{User: describeUser(v, peoplestore.User{Name: o.Actor.Name}), Rights: o.Actor.Rights, DeputyFor: []string{}}
	for _, u := range users {
		if u.Name == own.Name {
			own.User = describeUser(v, u)
		} else if u.Away {
			own.DeputyFor = append(own.DeputyFor, u.Name)
		}
	}
	return own, err
}
