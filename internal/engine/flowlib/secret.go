package flowlib

import (
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/lang"
)

// settingOptions are the options that are numbers, times or fixed words. Their
// secrets are read as any operation reads them. Other arguments may be stored,
// so they stay references: labels show their names, commands keep them, and the
// rest refuse them.
var settingOptions = []string{"timeout", "retries", "backoff", "max_backoff", "priority", "encoding", "method", "slots", "until", "from", "calendar"}

func (f function) keepsSecret(option string) bool {
	return f.traits&storesNoArgument == 0 && !slices.Contains(settingOptions, option)
}

// template is like text, for a part of a command. It keeps references to secrets.
func (r *reader) template(what string, v lang.Value) secret.Template {
	if v.IsSecret() && r.err == nil {
		return v.Template()
	}
	return secret.Literal(r.text(what, v))
}

// settleSecrets takes a spec whose texts are templates. It marks it as such if
// it refers to a secret, and else makes its texts plain.
func settleSecrets(spec model.CommandSpec) model.CommandSpec {
	plain, _ := spec.MapTexts(func(text string) (string, error) { // the change never fails
		spec.Secrets = spec.Secrets || secret.Template(text).FirstName() != ""
		return secret.Template(text).String(), nil
	})
	if spec.Secrets {
		return spec
	}
	return plain
}
