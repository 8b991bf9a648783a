package runner

import (
	"context"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/internal/store/outbox"
)

func (r *Runner) secretReader() secret.Reader {
	return secret.Reader{
		Source: secret.Source{Env: slices.Concat(r.tools().environment(r.cfg), r.options.Env), Dir: r.cfg.Secrets.Dir},
		Limit:  r.cfg.Limits.String,
	}
}

// readSecrets gives a launch's spec with the values that its secrets have now,
// and the mask for all that comes back from it.
func (r *Runner) readSecrets(l outbox.Launch) (spec model.CommandSpec, mask secret.Mask, err error) {
	reader := r.secretReader()
	spec = l.Spec
	if spec.Secrets {
		spec, err = spec.MapTexts(func(text string) (string, error) { return reader.Read(secret.Template(text)) })
	}
	if l.Kind == model.HTTP {
		return spec, reader.Mask, err
	}
	return spec, slices.Concat(reader.Mask, reader.Inherited()), err
}

// attempt makes one try with the launch's secrets, and gives an outcome that shows none of them.
// It calls sent once the request is on its way, or the program has started.
func (r *Runner) attempt(ctx context.Context, l outbox.Launch, sent func()) attempt {
	if l.Kind == model.Notice {
		return r.notify(ctx, l, sent)
	}
	spec, mask, err := r.readSecrets(l)
	if err != nil {
		return attempt{CallResult: model.CallResult{Status: -1}}.failed(err)
	}
	l.Spec = spec
	try := r.execute
	if l.Kind == model.HTTP {
		try = r.request
	}
	a := try(ctx, l, mask, sent).decoded(spec.Encoding, mask)
	a.Error, a.subject = mask.Message(a.Error), mask.Message(a.subject)
	return a
}
