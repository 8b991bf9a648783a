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
)

//go:embed openapi.json
var description []byte

func (c *call) describe() error { return c.write(http.StatusOK, jsonType, description) }

func (c *call) showMetrics() error {
	c.Metrics.ServeHTTP(c.w, c.r)
	return nil
}

func (c *call) showStatus() error {
	const listedFailures = 20
	status, err := c.ops.Status(c.r.Context(), listedFailures)
	return c.reply(http.StatusOK, status, err)
}

func (c *call) listScripts() error {
	all, err := c.ops.Scripts(c.r.Context())
	if err != nil {
		return err
	}
	versions, next, err := pageOf(c, all, func(v ops.Version) string { return fmt.Sprintf("%s\x00%010d", v.Script, v.Version) })
	return c.reply(http.StatusOK, struct {
		Scripts []ops.Version `json:"scripts"`
		Next    string        `json:"next,omitempty"`
	}{versions, next}, err)
}

func (c *call) listSchedules() error {
	const upcoming = 3
	all, err := c.ops.Schedules(c.r.Context(), upcoming)
	if err != nil {
		return err
	}
	schedules, next, err := pageOf(c, all, func(s ops.Schedule) string { return s.Name })
	return c.reply(http.StatusOK, struct {
		Schedules []ops.Schedule `json:"schedules"`
		Next      string         `json:"next,omitempty"`
	}{schedules, next}, err)
}

func (c *call) listLocks() error {
	all, err := c.ops.Locks(c.r.Context())
	if err != nil {
		return err
	}
	locks, next, err := pageOf(c, all, func(l ops.Lock) string { return l.ID })
	return c.reply(http.StatusOK, struct {
		Locks []ops.Lock `json:"locks"`
		Next  string     `json:"next,omitempty"`
	}{locks, next}, err)
}

func (c *call) unlock() error {
	var body struct {
		Process string         `json:"holder"`
		Serial  model.GrantKey `json:"serial"`
		All     bool           `json:"all"`
	}
	if err := c.decode(&body); err != nil {
		return err
	}
	freed, err := c.ops.Unlock(c.r.Context(), c.id(), model.Holding(body), c.caller.Name)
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
	if page = all[i:]; len(page) > limit {
		return page[:limit], base64.RawURLEncoding.EncodeToString([]byte(key(page[limit]))), nil
	}
	return page, "", nil
}
