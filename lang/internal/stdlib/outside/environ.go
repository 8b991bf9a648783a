package outside

import (
	"fmt"
	"os"
	"strings"

	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

const environType = "environ"

var environModule = builtin.Module{
	Globals: []builtin.Global{{Name: "environ", Make: func(*builtin.Host) value.Value { return value.NewNative(&environ{}) }}},
	Codecs: []builtin.Codec{{TypeName: environType, Restore: func(*builtin.Host, []value.Value) (value.Native, error) {
		return &environ{}, nil
	}}},
}

// environ is the host's environment under the script's own changes. Only the
// changes are kept, in the machine's state, where undef marks a deletion. So
// the host's variables never reach a snapshot, nor the script's the host.
type environ struct{}

func (*environ) TypeName() string             { return environType }
func (*environ) Text() string                 { return "[environ]" }
func (*environ) Save() ([]value.Value, error) { return nil, nil }

func (*environ) List(c *builtin.Call) (*value.Table, error) {
	return environment(c, hidingSecrets), nil
}

func (*environ) Get(c *builtin.Call, key value.Value) (value.Value, bool, error) {
	v, found := environment(c, hidingSecrets).Get(key)
	return v, found, nil
}

func (*environ) Set(c *builtin.Call, key, v value.Value) error {
	name := key.Text()
	text, err := builtin.ScalarText("an environment variable", v)
	if err != nil {
		return err
	}
	if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(text, "\x00") {
		return fmt.Errorf("cannot set the environment variable %.40q: it needs a name without =, and cannot hold NUL", name)
	}
	if v.Defined() && !v.IsSecret() {
		v = value.Text(text)
	}
	c.State(environType).Set(key, v.Scalar())
	return c.Alloc(value.EntrySize)
}

func (e *environ) Delete(c *builtin.Call, key value.Value) error { return e.Set(c, key, value.Undef) }

// hidingSecrets gives one of the host's variables as a script sees it.
func hidingSecrets(name, text string) value.Value {
	if secret.IsVariable(name, text) {
		return value.Secret(secret.Named(name))
	}
	return value.Text(text)
}

// commandEnvironment gives the NAME=value items for a program, with the values of secrets.
func commandEnvironment(c *builtin.Call) ([]string, error) {
	items := []string{}
	for name, v := range environment(c, func(_, text string) value.Value { return value.Text(text) }).All() {
		v, err := c.Reveal(v) // the script may have assigned a secret
		if err != nil {
			return nil, err
		}
		items = append(items, name.Text()+"="+v.Text())
	}
	return items, nil
}

// environment gives all the variables. inherited makes the value of each that the script has not changed.
func environment(c *builtin.Call, inherited func(name, text string) value.Value) *value.Table {
	if tell := c.Host().BeforeEnviron; tell != nil {
		tell()
	}
	variables := value.NewTable()
	for _, item := range append(os.Environ(), c.Host().Env...) {
		name, text, _ := strings.Cut(item, "=")
		variables.SetField(name, inherited(name, text))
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
