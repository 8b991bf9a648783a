package stdlib

import (
	"fmt"
	"os"
	"strings"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

const environType = "environ"

func environModule() builtin.Module {
	return builtin.Module{
		Globals: []builtin.Global{{Name: "environ", Make: func(*builtin.Host) value.Value { return value.NewNative(&environ{}) }}},
		Codecs: []builtin.Codec{{TypeName: environType, Restore: func(*builtin.Host, []value.Value) (value.Native, error) {
			return &environ{}, nil
		}}},
	}
}

// environ is the host's environment under the script's own changes. Only the
// changes are kept, in the machine's state, where undef marks a deletion. So
// the host's variables never reach a snapshot, nor the script's the host.
type environ struct{}

func (*environ) TypeName() string             { return environType }
func (*environ) Text() string                 { return "[environ]" }
func (*environ) Save() ([]value.Value, error) { return nil, nil }

func (*environ) List(c *builtin.Call) (*value.Table, error) { return environment(c), nil }

func (*environ) Get(c *builtin.Call, key value.Value) (value.Value, bool, error) {
	v, found := environment(c).Get(key)
	return v, found, nil
}

func (*environ) Set(c *builtin.Call, key, v value.Value) error {
	name := key.Text()
	text, err := scalarText("an environment variable", v)
	if err != nil {
		return err
	}
	if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(text, "\x00") {
		return fmt.Errorf("cannot set the environment variable %.40q: it needs a name without =, and cannot hold NUL", name)
	}
	if v.Defined() {
		v = value.Text(text)
	}
	c.State(environType).Set(key, v.Scalar())
	return c.Alloc(value.EntrySize)
}

func (e *environ) Delete(c *builtin.Call, key value.Value) error { return e.Set(c, key, value.Undef) }

func environment(c *builtin.Call) *value.Table {
	variables := value.NewTable()
	for _, item := range append(os.Environ(), c.Host().Env...) {
		name, text, _ := strings.Cut(item, "=")
		variables.SetField(name, value.Text(text))
	}
	for name, v := range c.State(environType).All() {
		if v.Defined() {
			variables.Set(name, v)
		} else {
			variables.Delete(name)
		}
	}
	return variables
}
