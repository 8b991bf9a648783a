package api

import (
	"context"
	"net/http"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/people"
	"github.com/bose-workflow/bose/internal/ops/tasks"
	"github.com/bose-workflow/bose/internal/ops/tokens"
)

// peopleRoutes are those of tasks, and of who may answer them.
var peopleRoutes = []route{
	{"GET", base + "/tasks", assignees, taskParameters, listTasks},
	{"GET", base + "/tasks/{id}", assignees, nil, showTask},
	{"POST", base + "/tasks/{id}/answer", assignees, nil, withBody(answer)},
	{"POST", base + "/tasks/{id}/claim", assignees, nil, onTask(tasks.Claim)},
	{"POST", base + "/tasks/{id}/release", assignees, nil, onTask(tasks.Release)},
	{"GET", base + "/tasks/{id}/candidates", operators, nil, listCandidates},
	{"POST", base + "/tasks/{id}/reassign", operators, nil, withBody(reassign)},

	{"GET", base + "/audit", operators, paged(auditParameters()...), listAudit},
	{"GET", base + "/audit.csv", operators, auditParameters(), exportAudit},

	{"GET", base + "/me", []ops.Role{ops.RoleViewer, ops.RoleAssignee, ops.RoleClient, ops.RoleWorker}, nil, showAccount},
	{"GET", base + "/users", adminOnly, paged(), listUsers},
	{"POST", base + "/users", adminOnly, nil, withBody(addUser)},
	{"POST", base + "/users/{id}/edit", adminOnly, nil, withBody(editUser)},
	{"POST", base + "/users/{id}/away", assignees, nil, withBody(setAway)},
	{"POST", base + "/users/{id}/back", assignees, nil, withBody(setBack)},
	{"POST", base + "/users/{id}/remove", adminOnly, nil, removeBy(people.RemoveUser)},
	{"GET", base + "/groups", adminOnly, paged(), listGroups},
	{"POST", base + "/groups", adminOnly, nil, withBody(addGroup)},
	{"POST", base + "/groups/{id}/edit", adminOnly, nil, withBody(editGroup)},
	{"POST", base + "/groups/{id}/remove", adminOnly, nil, removeBy(people.RemoveGroup)},
	{"GET", base + "/tokens", adminOnly, paged(), listTokens},
	{"POST", base + "/tokens", adminOnly, nil, withBody(addToken)},
	{"POST", base + "/tokens/{id}/remove", adminOnly, nil, removeBy(tokens.Remove)},
}

func showAccount(c *call) error {
	account, err := people.OwnAccount(c.r.Context(), c.ops)
	return c.reply(http.StatusOK, account, err)
}

func listUsers(c *call) error {
	all, err := people.Users(c.r.Context(), c.ops)
	if err != nil {
		return err
	}
	page, next, err := pageOf(c, all, func(u people.User) string { return u.Name })
	return c.reply(http.StatusOK, struct {
		Users []people.User `json:"users"`
		Next  string        `json:"next,omitempty"`
	}{page, next}, err)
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
	if err != nil {
		return err
	}
	page, next, err := pageOf(c, all, func(g people.Group) string { return g.Name })
	return c.reply(http.StatusOK, struct {
		Groups []people.Group `json:"groups"`
		Next   string         `json:"next,omitempty"`
	}{page, next}, err)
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
	if err != nil {
		return err
	}
	page, next, err := pageOf(c, all, func(t tokens.Token) string { return t.Name })
	return c.reply(http.StatusOK, struct {
		Tokens []tokens.Token `json:"tokens"`
		Next   string         `json:"next,omitempty"`
	}{page, next}, err)
}

func addToken(c *call, d tokens.Definition) error {
	issued, err := tokens.Add(c.r.Context(), c.ops, d)
	return c.reply(http.StatusCreated, issued, err)
}
