package web

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/people"
	"github.com/bose-workflow/bose/internal/ops/tokens"
	"github.com/bose-workflow/bose/internal/web/frame"
)

// fieldAdvice says what to write into each field that an operation may blame.
var fieldAdvice = map[string]frame.Phrase{
	"name":    frame.Phrase("Write a name that is not in use yet."),
	"mail":    frame.Phrase("Write one address, such as sato@example.com."),
	"scripts": frame.Phrase("Write names of scripts, in which * stands for any text. An admin cannot be limited to some."),
	"expires": frame.Phrase("Write a time in the future, such as 2027-04-01 or 90d."),
	"deputy":  frame.Phrase("Choose one of the names that are offered."),
	"from":    frame.Phrase("Write a date or a time, such as 2027-04-01 or 2027-04-01 13:00."),
	"until":   frame.Phrase("Write a later date or time, such as 2027-04-01 or 2027-04-01 13:00."),
}

// advised puts a refusal beside the field that it blames, in the visitor's language.
func advised(v *frame.Visit, err error) error {
	e, refused := errors.AsType[*ops.Error](err)
	if !refused || len(e.Fields) == 0 || fieldAdvice[e.Fields[0].Field] == "" {
		return err
	}
	field := e.Fields[0].Field
	return frame.Blame(field, &frame.Problem{Status: e.Kind.HTTPStatus(), Message: fieldAdvice[field].In(v)})
}

// typedWord gives a field without the space that a phone's keyboard adds.
func typedWord(v *frame.Visit, field string) string { return strings.TrimSpace(v.Typed(field)) }

func typedScope(v *frame.Visit) model.Scope {
	patterns := strings.FieldsFunc(v.Typed("scripts"), func(r rune) bool { return r == ',' || r == '、' })
	patterns = slices.DeleteFunc(ops.Mapped(patterns, strings.TrimSpace), func(pattern string) bool { return pattern == "" })
	if len(patterns) == 0 {
		return nil
	}
	return patterns
}

func typedContact(v *frame.Visit) people.ContactChanges {
	return people.ContactChanges{Mail: new(typedWord(v, "mail")), Language: new(v.Typed("language"))}
}

// An absenceForm is the card in which a deputy is named.
type absenceForm struct {
	people.User
	Address  string
	Deputies []string
	Form     frame.Form
}

func absenceFormOf(v *frame.Visit, u people.User, address string) (absenceForm, error) {
	d, err := people.Load(v.R.Context(), v.Ops)
	return absenceForm{u, address, d.Deputies(u.Name), v.Form}, err
}

// Field gives an input of the card, whichever page it is on.
func (a absenceForm) Field(name, label, usual string) frame.Input {
	f := a.Form
	if f.Typed.Has("deputy") {
		f.Action = "away"
	}
	return f.Input("away", name, label, usual)
}

func setAway(v *frame.Visit, name string) (frame.Notice, error) {
	absence := people.Absence{Deputy: typedWord(v, "deputy"), From: typedWord(v, "from"), Until: typedWord(v, "until")}
	did := frame.Notice("away")
	if v.Typed("back") != "" {
		absence, did = people.Absence{}, "back"
	} else if absence.Deputy == "" {
		return did, frame.Blame("deputy", v.Refuse(http.StatusBadRequest, "Fill this in."))
	}
	_, err := people.SetAway(v.R.Context(), v.Ops, name, absence)
	return did, advised(v, err)
}

type accountView struct {
	people.Account
	Absence absenceForm
}

func accountPage(v *frame.Visit) (err error) {
	var body accountView
	body.Account, err = people.OwnAccount(v.R.Context(), v.Ops)
	if err == nil && v.Token.Has(ops.RoleAssignee) {
		body.Absence, err = absenceFormOf(v, body.User, "/account")
	}
	if err != nil {
		return err
	}
	return v.Show(frame.Page{Template: "account", Title: body.Name, Body: body})
}

func setOwnDeputy(v *frame.Visit) error {
	did, err := setAway(v, v.Token.Name)
	if err != nil {
		return v.ShowRefused(err, accountPage)
	}
	return v.Done(did, v.Token.Name, "/account")
}

type peopleView struct {
	Users     []people.User
	Groups    []people.Group
	Tokens    []tokens.Token
	Search    string
	UserCount int
	MoreUsers int
	Roles     []ops.Role
	Issued    *tokens.Issued // the token that has just been made
}

func peoplePage(v *frame.Visit) error { return showPeople(v, nil) }

func showPeople(v *frame.Visit, issued *tokens.Issued) error {
	ctx := v.R.Context()
	users, badUsers := people.Users(ctx, v.Ops)
	groups, badGroups := people.Groups(ctx, v.Ops)
	held, badTokens := tokens.List(ctx, v.Ops)
	if err := errors.Join(badUsers, badGroups, badTokens); err != nil {
		return err
	}
	body := peopleView{Search: strings.TrimSpace(v.Query("q")), Roles: ops.Roles(), Issued: issued}
	lacks := func(texts ...string) bool {
		return !strings.Contains(model.FoldName(strings.Join(texts, "\n")), model.FoldName(body.Search))
	}
	users = slices.DeleteFunc(users, func(u people.User) bool { return lacks(append(u.AllGroups(), u.Name, u.Mail)...) })
	body.Users, body.UserCount, body.MoreUsers = users[:min(len(users), frame.PageSize)], len(users), max(0, len(users)-frame.PageSize)
	body.Groups = slices.DeleteFunc(groups, func(g people.Group) bool { return lacks(g.Name, g.Mail) })
	body.Tokens = slices.DeleteFunc(held, func(t tokens.Token) bool { return lacks(t.Name) })
	return v.Show(frame.Page{Template: "people", Title: v.Say("People"), Section: "/people", Body: body})
}

// addToken shows the secret in its own reply, which is the only place where it ever is.
func addToken(v *frame.Visit) error {
	right := ops.Right{Role: ops.Role(v.Typed("role")), Scripts: typedScope(v)}
	issued, err := tokens.Add(v.R.Context(), v.Ops, tokens.Definition{Name: typedWord(v, "name"), Right: right, Expires: typedWord(v, "expires")})
	if err != nil {
		return v.ShowRefused(advised(v, err), peoplePage)
	}
	v.Log.Info("action", "did", "added a token", "subject", issued.Name, "by", v.Token.Name)
	return showPeople(v, &issued)
}

func removeBy(remove func(context.Context, *ops.Ops, string) error) func(*frame.Visit) error {
	return func(v *frame.Visit) error {
		if err := remove(v.R.Context(), v.Ops, v.Query("name")); err != nil {
			return err
		}
		return v.Done("removed", v.Query("name"), "/people")
	}
}

// A tick is a box that is ticked, or not.
type tick struct {
	Name string
	On   bool
}

type userView struct {
	people.User // has no name if it is new
	Memberships []tick
	Absence     absenceForm
}

func userPage(v *frame.Visit) (err error) {
	ctx, name, title := v.R.Context(), v.Query("name"), v.Say("Add a user")
	var body userView
	if name != "" {
		title = name
		body.User, err = people.FindUser(ctx, v.Ops, name)
	}
	if name != "" && err == nil {
		body.Absence, err = absenceFormOf(v, body.User, frame.Link("/user/away", "name", name))
	}
	if err != nil {
		return err
	}
	groups, err := people.Groups(ctx, v.Ops)
	if err != nil {
		return err
	}
	joined := body.Groups
	if v.Form.Action == "user" {
		joined = v.Form.Typed["groups"]
	}
	body.Memberships = ops.Mapped(groups, func(g people.Group) tick { return tick{g.Name, slices.Contains(joined, g.Name)} })
	return v.Show(frame.Page{Template: "user", Title: title, Section: "/people", Address: frame.Link("/user", "name", name), Body: body})
}

func saveUser(v *frame.Visit) (err error) {
	ctx, name := v.R.Context(), v.Query("name")
	changes := people.UserChanges{ContactChanges: typedContact(v), Groups: new(v.R.PostForm["groups"])}
	var saved people.User
	if name == "" {
		saved, err = people.AddUser(ctx, v.Ops, typedWord(v, "name"), changes)
	} else {
		saved, err = people.EditUser(ctx, v.Ops, name, v.Query("revision"), changes)
	}
	return afterSave(v, saved.Name, err, userPage)
}

// afterSave leads back to the list. If somebody else has edited the same thing, it shows their version in place of what was typed.
func afterSave(v *frame.Visit, name string, err error, page func(*frame.Visit) error) error {
	if e, refused := errors.AsType[*ops.Error](err); refused && e.Change != 0 {
		return page(v.With(frame.Form{Status: http.StatusConflict, Fault: v.Refusal(err).Message}))
	}
	if err != nil {
		return v.ShowRefused(advised(v, err), page)
	}
	return v.Done("saved", name, "/people")
}

func setDeputy(v *frame.Visit) error {
	name := v.Query("name")
	did, err := setAway(v, name)
	if err != nil {
		return v.ShowRefused(err, userPage)
	}
	return v.Done(did, name, frame.Link("/user", "name", name))
}

type groupView struct {
	people.Group // has no name if it is new
	Roles        []ops.Role
}

func groupPage(v *frame.Visit) (err error) {
	body := groupView{Roles: slices.DeleteFunc(ops.Roles(), func(r ops.Role) bool { return !r.ForPeople() })}
	title := v.Say("Add a group")
	body.Role = ops.RoleAssignee
	if name := v.Query("name"); name != "" {
		title = name
		body.Group, err = people.FindGroup(v.R.Context(), v.Ops, name)
	}
	if err != nil {
		return err
	}
	return v.Show(frame.Page{Template: "group", Title: title, Section: "/people", Body: body})
}

func saveGroup(v *frame.Visit) (err error) {
	ctx, name := v.R.Context(), v.Query("name")
	changes := people.GroupChanges{ContactChanges: typedContact(v), Role: ops.Role(v.Typed("role")), Scripts: typedScope(v)}
	changes.AllScripts = changes.Scripts == nil
	var saved people.Group
	if name == "" {
		saved, err = people.AddGroup(ctx, v.Ops, typedWord(v, "name"), changes)
	} else {
		saved, err = people.EditGroup(ctx, v.Ops, name, v.Query("revision"), changes)
	}
	return afterSave(v, saved.Name, err, groupPage)
}
