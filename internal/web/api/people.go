package api

import (
	"context"
	"net/http"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/people"
	"github.com/bose-workflow/bose/internal/ops/tokens"
)

func showAccount(c *call) error {
	account, err := people.OwnAccount(c.r.Context(), c.ops)
	return c.reply(http.StatusOK, account, err)
}

func listUsers(c *call) error {
	all, err := people.Users(c.r.Context(), c.ops)
	return replyPage(c, "users", all, err, func(u people.User) string { return u.Name })
}

type addUserBody struct {
	Name string `json:"name"`
	people.UserChanges
}

func addUser(c *call, body addUserBody) error {
	user, err := people.AddUser(c.r.Context(), c.ops, body.Name, body.UserChanges)
	return c.reply(http.StatusCreated, user, err)
}

type editUserBody struct {
	people.UserChanges
	Revision string `json:"revision"`
}

func editUser(c *call, body editUserBody) error {
	user, err := people.EditUser(c.r.Context(), c.ops, c.id(), body.Revision, body.UserChanges)
	return c.reply(http.StatusOK, user, err)
}

func setAway(c *call, absence people.Absence) error {
	if absence.Deputy == "" {
		return invalid(`the member "deputy" is missing: give a name`)
	}
	user, err := people.SetAway(c.r.Context(), c.ops, c.id(), absence)
	return c.reply(http.StatusOK, user, err)
}

func setBack(c *call, _ noBody) error {
	user, err := people.SetAway(c.r.Context(), c.ops, c.id(), people.Absence{})
	return c.reply(http.StatusOK, user, err)
}

func removeBy(remove func(context.Context, *ops.Ops, string) error) func(*call) error {
	return withBody(func(c *call, _ noBody) error {
		return c.reply(http.StatusOK, people.Removed{Name: c.id()}, remove(c.r.Context(), c.ops, c.id()))
	})
}

func listGroups(c *call) error {
	all, err := people.Groups(c.r.Context(), c.ops)
	return replyPage(c, "groups", all, err, func(g people.Group) string { return g.Name })
}

type addGroupBody struct {
	Name string `json:"name"`
	people.GroupChanges
}

func addGroup(c *call, body addGroupBody) error {
	group, err := people.AddGroup(c.r.Context(), c.ops, body.Name, body.GroupChanges)
	return c.reply(http.StatusCreated, group, err)
}

type editGroupBody struct {
	people.GroupChanges
	Revision string `json:"revision"`
}

func editGroup(c *call, body editGroupBody) error {
	group, err := people.EditGroup(c.r.Context(), c.ops, c.id(), body.Revision, body.GroupChanges)
	return c.reply(http.StatusOK, group, err)
}

func listTokens(c *call) error {
	all, err := tokens.List(c.r.Context(), c.ops)
	return replyPage(c, "tokens", all, err, func(t tokens.Token) string { return t.Name })
}

func addToken(c *call, d tokens.Definition) error {
	issued, err := tokens.Add(c.r.Context(), c.ops, d)
	return c.reply(http.StatusCreated, issued, err)
}
