package stdlib

import (
	"errors"
	"fmt"

	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

var secretModule = builtin.Module{
	Funcs: []builtin.Func{
		{Usage: "secret(name)", Help: "Gives a reference to a secret, whose value is read only where it is used.", Run: namedSecret, KeepsSecret: builtin.Always},
		{Usage: "reveal(value)", Help: "Gives ordinary text, with the values of the secrets in it.", Run: reveal},
	},
	Codecs: []builtin.Codec{{TypeName: value.SecretType, Saves: 1, Restore: restoreSecret}},
}

func namedSecret(c *builtin.Call) (value.Value, error) {
	if c.Arg(0).IsSecret() {
		return value.Undef, errors.New(`the name is a secret already: use it as it is, or write secret(reveal(x)) if its value is a name`)
	}
	name := c.Arg(0).Text()
	return value.Secret(secret.Named(name)), secret.CheckName(name)
}

// reveal gives back its argument. The VM has already put the secrets' values in it, as it does for any built-in.
func reveal(c *builtin.Call) (value.Value, error) {
	if builtin.IsContainer(c.Arg(0)) {
		return value.Undef, errors.New("it takes text, not a container: reveal the member that holds the secret")
	}
	return c.Arg(0), nil
}

// secretRefused is the error of a function whose result could hold only the value of a secret, and not a reference.
func secretRefused(what string, v value.Value) error {
	return fmt.Errorf("%s holds %s, whose value would be stored: write reveal(x) if it may be seen", what, secret.Placeholder(v.Template().FirstName()))
}

func restoreSecret(_ *builtin.Host, saved []value.Value) (value.Native, error) {
	template := secret.Template(saved[0].Text())
	return value.Secret(template).Native(), template.Check()
}

// encodeSecret is an encoding that waits until the value is read. The text
// around the secrets is tried at once, so that a fault in it shows at its place.
func encodeSecret(encoding secret.Encoding, v value.Value, limit int) (secret.Template, error) {
	if _, err := encoder(encoding.Apply).within(v.Text(), limit); err != nil {
		return "", err
	}
	return v.Template().Encoded(encoding)
}
