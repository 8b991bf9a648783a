package repairs

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
)

// TypedChoices are an upgrade's choices as people type them, on the command line or into a form.
type TypedChoices struct {
	Keep, Reset, FinishOld []string
	Values                 []string // NAME=JSON
	Map                    []string // OLD_LINE=NEW_LINE
}

// Read checks the choices, and names the flag of one that is wrong.
func (t TypedChoices) Read() (choices model.UpgradeChoices, err error) {
	choices = model.UpgradeChoices{Keep: t.Keep, Reset: t.Reset, FinishOld: t.FinishOld, Map: map[int]int{}}
	for _, pair := range t.Map {
		oldText, newText, _ := strings.Cut(pair, "=")
		old, _ := strconv.Atoi(strings.TrimSpace(oldText))
		line, _ := strconv.Atoi(strings.TrimSpace(newText))
		switch {
		case old < 1 || line < 1:
			return choices, ops.Refuse(ops.Invalid, "--map takes two line numbers, as in 14=17, not %.60q", pair)
		case choices.Map[old] != 0:
			return choices, ops.Refuse(ops.Invalid, "--map names the old line %d twice", old)
		}
		choices.Map[old] = line
	}
	choices.Values, err = NamedValues("--value", t.Values)
	return choices, err
}

// NamedValues reads texts of the form NAME=JSON. Its errors call them what.
func NamedValues(what string, pairs []string) (map[string]json.RawMessage, error) {
	values := map[string]json.RawMessage{}
	for _, pair := range pairs {
		name, text, ok := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		switch {
		case !ok || name == "":
			return nil, ops.Refuse(ops.Invalid, "%s takes NAME=JSON, not %.60q", what, pair)
		case values[name] != nil:
			return nil, ops.Refuse(ops.Invalid, "%s names %s twice", what, name)
		case !json.Valid([]byte(text)):
			return nil, ops.Refuse(ops.Invalid, `the value of %s is not JSON; a text needs its quotes, as in '%[1]s="tea"'`, name)
		}
		values[name] = json.RawMessage(text)
	}
	return values, nil
}

// encodeChoices gives the data of the upgrades' triggers.
func encodeChoices(c model.UpgradeChoices) (string, error) {
	names := slices.Concat(c.Keep, c.Reset, slices.Collect(maps.Keys(c.Values)))
	slices.Sort(names)
	for i := 1; i < len(names); i++ {
		if names[i] == names[i-1] {
			return "", ops.Refuse(ops.Invalid, "the variable %q is given two choices: keep it, reset it or give it a value", names[i])
		}
	}
	data, err := json.Marshal(c)
	return string(data), err
}
