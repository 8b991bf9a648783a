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
	"github.com/bose-workflow/bose/internal/ops/tasks"
	"github.com/bose-workflow/bose/internal/ops/tokens"
)

// peopleRoutes are those of tasks, and of who may answer them.
func peopleRoutes() []route {
	return []route{
		{"GET /inbox", answerers, inboxPage},
		{"GET /task", answerers, taskPage},
		{"GET /task/{action}", answerers, backToTask},
		{"POST /task/answer", answerers, answerTask},
		{"POST /task/claim", answerers, onTask("claimed", byHand(tasks.Claim))},
		{"POST /task/release", answerers, onTask("released", byHand(tasks.Release))},
		{"POST /task/reassign", operators, onTask("reassigned", reassignTask)},

		{"GET /audit", operators, auditPage},
		{"GET /account", staff, accountPage},
		{"POST /account", answerers, setOwnDeputy},
		{"GET /people", admins, peoplePage},
		{"POST /people", admins, addToken},
		{"GET /user", admins, userPage},
		{"POST /user", admins, saveUser},
		{"POST /user/away", admins, setDeputy},
		{"POST /user/remove", admins, removeBy(people.RemoveUser)},
		{"GET /group", admins, groupPage},
		{"POST /group", admins, saveGroup},
		{"POST /group/remove", admins, removeBy(people.RemoveGroup)},
		{"POST /token/remove", admins, removeBy(tokens.Remove)},
	}
}

// fieldAdvice says what to write into each field that an operation may blame.
var fieldAdvice = map[string]phrase{
	"name":    phrase("Write a name that is not in use yet."),
	"mail":    phrase("Write one address, such as sato@example.com."),
	"scripts": phrase("Write names of scripts, in which * stands for any text. An admin cannot be limited to some."),
	"expires": phrase("Write a time in the future, such as 2027-04-01 or 90d."),
	"deputy":  phrase("Choose one of the names that are offered."),
	"from":    phrase("Write a date or a time, such as 2027-04-01 or 2027-04-01 13:00."),
	"until":   phrase("Write a later date or time, such as 2027-04-01 or 2027-04-01 13:00."),
}

// advised puts a refusal beside the field that it blames, in the visitor's language.
func advised(v *visit, err error) error {
	e, refused := errors.AsType[*ops.Error](err)
	if !refused || len(e.Fields) == 0 || fieldAdvice[e.Fields[0].Field] == "" {
		return err
	}
	field := e.Fields[0].Field
	return fieldFault{field, &problem{e.Kind.HTTPStatus(), fieldAdvice[field].in(v)}}
}

// typedWord gives a field without the space that a phone's keyboard adds.
func typedWord(v *visit, field string) string { return strings.TrimSpace(v.typed(field)) }

func typedScope(v *visit) model.Scope {
	patterns := strings.FieldsFunc(v.typed("scripts"), func(r rune) bool { return r == ',' || r == '、' })
	patterns = slices.DeleteFunc(ops.Mapped(patterns, strings.TrimSpace), func(pattern string) bool { return pattern == "" })
	if len(patterns) == 0 {
		return nil
	}
	return patterns
}

func typedContact(v *visit) people.ContactChanges {
	return people.ContactChanges{Mail: new(typedWord(v, "mail")), Language: new(v.typed("language"))}
}

// An absenceForm is the card in which a deputy is named.
type absenceForm struct {
	people.User
	Address  string
	Deputies []string
	Form     form
}

func absenceFormOf(v *visit, u people.User, address string, f form) (absenceForm, error) {
	d, err := people.Load(v.r.Context(), v.ops)
	return absenceForm{u, address, d.Deputies(u.Name), f}, err
}

// Field gives an input of the card, whichever page it is on.
func (a absenceForm) Field(name, label, usual string) input {
	f := a.Form
	if f.typed.Has("deputy") {
		f.Action = "away"
	}
	return f.Input("away", name, label, usual)
}

func setAway(v *visit, name string) (notice, error) {
	absence := people.Absence{Deputy: typedWord(v, "deputy"), From: typedWord(v, "from"), Until: typedWord(v, "until")}
	did := notice("away")
	if v.typed("back") != "" {
		absence, did = people.Absence{}, "back"
	} else if absence.Deputy == "" {
		return did, fieldFault{"deputy", v.refuse(http.StatusBadRequest, "Fill this in.")}
	}
	_, err := people.SetAway(v.r.Context(), v.ops, name, absence)
	return did, advised(v, err)
}

type accountView struct {
	people.Account
	Absence absenceForm
}

func accountPage(v *visit) error { return showAccount(v, 0, form{}) }

func showAccount(v *visit, status int, f form) (err error) {
	var body accountView
	body.Account, err = people.OwnAccount(v.r.Context(), v.ops)
	if err == nil && v.token.Has(ops.RoleAssignee) {
		body.Absence, err = absenceFormOf(v, body.User, "/account", f)
	}
	if err != nil {
		return err
	}
	return v.show(page{template: "account", status: status, Title: body.Name, Form: f, Body: body})
}

func setOwnDeputy(v *visit) error {
	did, err := setAway(v, v.token.Name)
	if err != nil {
		return v.showRefused(err, showAccount)
	}
	return v.done(did, v.token.Name, "/account")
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

func peoplePage(v *visit) error { return showPeople(v, 0, form{}, nil) }

func showPeople(v *visit, status int, f form, issued *tokens.Issued) error {
	ctx := v.r.Context()
	users, badUsers := people.Users(ctx, v.ops)
	groups, badGroups := people.Groups(ctx, v.ops)
	held, badTokens := tokens.List(ctx, v.ops)
	if err := errors.Join(badUsers, badGroups, badTokens); err != nil {
		return err
	}
	body := peopleView{Search: strings.TrimSpace(v.query("q")), Roles: ops.Roles(), Issued: issued}
	lacks := func(texts ...string) bool {
		return !strings.Contains(model.FoldName(strings.Join(texts, "\n")), model.FoldName(body.Search))
	}
	users = slices.DeleteFunc(users, func(u people.User) bool { return lacks(append(u.AllGroups(), u.Name, u.Mail)...) })
	body.Users, body.UserCount, body.MoreUsers = users[:min(len(users), pageSize)], len(users), max(0, len(users)-pageSize)
	body.Groups = slices.DeleteFunc(groups, func(g people.Group) bool { return lacks(g.Name, g.Mail) })
	body.Tokens = slices.DeleteFunc(held, func(t tokens.Token) bool { return lacks(t.Name) })
	return v.show(page{template: "people", status: status, Title: v.Say("People"), Section: "/people", Form: f, Body: body})
}

// addToken shows the secret in its own reply, which is the only place where it ever is.
func addToken(v *visit) error {
	right := ops.Right{Role: ops.Role(v.typed("role")), Scripts: typedScope(v)}
	issued, err := tokens.Add(v.r.Context(), v.ops, tokens.Definition{Name: typedWord(v, "name"), Right: right, Expires: typedWord(v, "expires")})
	if err != nil {
		return v.showRefused(advised(v, err), func(v *visit, status int, f form) error { return showPeople(v, status, f, nil) })
	}
	v.log.Info("action", "did", "added a token", "subject", issued.Name, "by", v.token.Name)
	return showPeople(v, 0, form{}, &issued)
}

func removeBy(remove func(context.Context, *ops.Ops, string) error) func(*visit) error {
	return func(v *visit) error {
		if err := remove(v.r.Context(), v.ops, v.query("name")); err != nil {
			return err
		}
		return v.done("removed", v.query("name"), "/people")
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

func userPage(v *visit) error { return showUser(v, 0, form{}) }

func showUser(v *visit, status int, f form) (err error) {
	ctx, name, title := v.r.Context(), v.query("name"), v.Say("Add a user")
	var body userView
	if name != "" {
		title = name
		body.User, err = people.FindUser(ctx, v.ops, name)
	}
	if name != "" && err == nil {
		body.Absence, err = absenceFormOf(v, body.User, link("/user/away", "name", name), f)
	}
	if err != nil {
		return err
	}
	groups, err := people.Groups(ctx, v.ops)
	if err != nil {
		return err
	}
	joined := body.Groups
	if f.Action == "user" {
		joined = f.typed["groups"]
	}
	body.Memberships = ops.Mapped(groups, func(g people.Group) tick { return tick{g.Name, slices.Contains(joined, g.Name)} })
	return v.show(page{template: "user", status: status, Title: title, Section: "/people", Address: link("/user", "name", name), Form: f, Body: body})
}

func saveUser(v *visit) (err error) {
	ctx, name := v.r.Context(), v.query("name")
	changes := people.UserChanges{ContactChanges: typedContact(v), Groups: new(v.r.PostForm["groups"])}
	var saved people.User
	if name == "" {
		saved, err = people.AddUser(ctx, v.ops, typedWord(v, "name"), changes)
	} else {
		saved, err = people.EditUser(ctx, v.ops, name, v.query("revision"), changes)
	}
	return afterSave(v, saved.Name, err, showUser)
}

// afterSave leads back to the list. If somebody else has edited the same thing, it shows their version in place of what was typed.
func afterSave(v *visit, name string, err error, show func(*visit, int, form) error) error {
	if e, refused := errors.AsType[*ops.Error](err); refused && e.Change != 0 {
		return show(v, http.StatusConflict, form{Fault: v.refusal(err).Message})
	}
	if err != nil {
		return v.showRefused(advised(v, err), show)
	}
	return v.done("saved", name, "/people")
}

func setDeputy(v *visit) error {
	name := v.query("name")
	did, err := setAway(v, name)
	if err != nil {
		return v.showRefused(err, showUser)
	}
	return v.done(did, name, link("/user", "name", name))
}

type groupView struct {
	people.Group // has no name if it is new
	Roles        []ops.Role
}

func groupPage(v *visit) error { return showGroup(v, 0, form{}) }

func showGroup(v *visit, status int, f form) (err error) {
	body := groupView{Roles: slices.DeleteFunc(ops.Roles(), func(r ops.Role) bool { return !r.ForPeople() })}
	title := v.Say("Add a group")
	body.Role = ops.RoleAssignee
	if name := v.query("name"); name != "" {
		title = name
		body.Group, err = people.FindGroup(v.r.Context(), v.ops, name)
	}
	if err != nil {
		return err
	}
	return v.show(page{template: "group", status: status, Title: title, Section: "/people", Form: f, Body: body})
}

func saveGroup(v *visit) (err error) {
	ctx, name := v.r.Context(), v.query("name")
	changes := people.GroupChanges{ContactChanges: typedContact(v), Role: ops.Role(v.typed("role")), Scripts: typedScope(v)}
	changes.AllScripts = changes.Scripts == nil
	var saved people.Group
	if name == "" {
		saved, err = people.AddGroup(ctx, v.ops, typedWord(v, "name"), changes)
	} else {
		saved, err = people.EditGroup(ctx, v.ops, name, v.query("revision"), changes)
	}
	return afterSave(v, saved.Name, err, showGroup)
}
