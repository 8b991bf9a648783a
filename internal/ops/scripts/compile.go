package scripts

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/store/registry"
)

// A Script is compiled, and ready to register.
type Script = engine.Script

// ReadSource reads a script's file, and refuses one past the limit without reading it all.
func ReadSource(settings *config.Config, path string) ([]byte, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ops.Refuse(ops.NotFound, "there is no file %s", path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the script: %w", err)
	}
	defer file.Close()
	limit := settings.Limits.Script
	text, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the script: %w", err)
	}
	if len(text) > limit {
		return nil, ops.Refuse(ops.TooLarge, "%s is larger than the limit of %d bytes: split it, or raise [limits] script", path, limit)
	}
	return text, nil
}

// Compiled is the version that a script's text has.
type Compiled struct {
	Script   string   `json:"script"`
	Version  int      `json:"version"` // 0 when it was only checked
	New      bool     `json:"new"`     // the text had changed, so the version is a new one
	Warnings []string `json:"warnings"`
	Older    int      `json:"older"` // how many live processes are on older versions
}

// Checked describes a script that is not to be registered.
func Checked(script *Script) Compiled {
	return Compiled{Script: script.Name, Warnings: append([]string{}, script.Warnings...)}
}

// Register makes a script the newest version of its name, unless that has the same text.
func Register(ctx context.Context, o *ops.Ops, script *Script) (c Compiled, err error) {
	c = Checked(script)
	c.Version, c.New, err = registry.Register(ctx, o.Store, script.Name, script.Hash, script.Bytecode, script.Sources...)
	if err == nil {
		c.Older, err = registry.LiveOnOlder(ctx, o.Store, c.Script, c.Version)
	}
	return c, o.Explain(ctx, err)
}

// RegisterDraft gives a script a version to try out. It never displaces one that Register made.
func RegisterDraft(ctx context.Context, o *ops.Ops, script *Script) (c Compiled, err error) {
	c = Checked(script)
	c.Version, c.New, err = registry.RegisterDraft(ctx, o.Store, script.Name, script.Hash, script.Bytecode, script.Sources...)
	return c, o.Explain(ctx, err)
}
