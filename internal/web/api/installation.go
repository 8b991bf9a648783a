package api

import (
	_ "embed"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/locks"
	"github.com/bose-workflow/bose/internal/ops/schedules"
	"github.com/bose-workflow/bose/internal/ops/scripts"
	"github.com/bose-workflow/bose/internal/ops/upkeep"
)

//go:embed openapi.json
var description []byte

func describe(c *call) error { return c.write(http.StatusOK, jsonType, description) }

func showMetrics(c *call) error {
	if scope, _ := c.caller.ScopeAs(ops.RoleViewer); scope != nil {
		return refuse(http.StatusForbidden, "the metrics count every script: use a token that is not limited to some")
	}
	c.Metrics.ServeHTTP(c.w, c.r)
	return nil
}

func showStatus(c *call) error {
	const listedFailures = 20
	status, err := upkeep.StatusOf(c.r.Context(), c.ops, listedFailures)
	return c.reply(http.StatusOK, status, err)
}

func listScripts(c *call) error {
	all, err := scripts.List(c.r.Context(), c.ops)
	if err != nil {
		return err
	}
	versions, next, err := pageOf(c, all, func(v scripts.Version) string { return fmt.Sprintf("%s\x00%010d", v.Script, v.Version) })
	return c.reply(http.StatusOK, struct {
		Scripts []scripts.Version `json:"scripts"`
		Next    string            `json:"next,omitempty"`
	}{versions, next}, err)
}

func listSchedules(c *call) error {
	const upcoming = 3
	all, err := schedules.List(c.r.Context(), c.ops, upcoming)
	if err != nil {
		return err
	}
	page, next, err := pageOf(c, all, func(s schedules.Schedule) string { return s.Name })
	return c.reply(http.StatusOK, struct {
		Schedules []schedules.Schedule `json:"schedules"`
		Next      string               `json:"next,omitempty"`
	}{page, next}, err)
}

func listLocks(c *call) error {
	all, err := locks.List(c.r.Context(), c.ops)
	if err != nil {
		return err
	}
	page, next, err := pageOf(c, all, func(l locks.Lock) string { return l.ID })
	return c.reply(http.StatusOK, struct {
		Locks []locks.Lock `json:"locks"`
		Next  string       `json:"next,omitempty"`
	}{page, next}, err)
}

type unlockBody struct {
	Process string         `json:"holder"`
	Serial  model.GrantKey `json:"serial"`
	All     bool           `json:"all"`
}

func unlock(c *call, body unlockBody) error {
	freed, err := locks.Unlock(c.r.Context(), c.ops, c.id(), model.Holding(body), c.caller.Name)
	return c.reply(http.StatusOK, freed, err)
}

// pageOf cuts the requested page from a list that is in the order of its keys. A
// cursor is the key that its page begins at, so items may come and go between pages.
func pageOf[T any](c *call, all []T, key func(T) string) (page []T, next string, err error) {
	limit, err := c.limit()
	if err != nil {
		return nil, "", err
	}
	first, err := base64.RawURLEncoding.DecodeString(c.parameter("cursor"))
	if err != nil {
		return nil, "", invalid("%.40q is no cursor: pass the one that the last page gave", c.parameter("cursor"))
	}
	i, _ := slices.BinarySearchFunc(all, string(first), func(item T, first string) int { return strings.Compare(key(item), first) })
	page = all[i:]
	if len(page) > limit {
		return page[:limit], base64.RawURLEncoding.EncodeToString([]byte(key(page[limit]))), nil
	}
	return page, "", nil
}
