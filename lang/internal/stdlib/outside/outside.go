// Package outside is the built-ins that act on the world outside the machine: the
// console, files, programs, the environment, HTTP, mail and SQL.
package outside

import (
	"path/filepath"

	"github.com/bose-workflow/bose/internal/secret"
	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

// Modules gives this package's modules.
func Modules() []builtin.Module {
	return []builtin.Module{consoleModule, environModule, fileModule, systemModule, curlModule, mailModule, sqlModule}
}

// resolve gives the path at which the host finds a script's file name.
func resolve(host *builtin.Host, name string) string {
	if host.Dir == "" || name == "" || filepath.IsAbs(name) {
		return name
	}
	return host.Dir + string(filepath.Separator) + name // Join would resolve .. without regard to links
}

func textList(texts []string) value.Value {
	list := value.NewTable()
	for _, text := range texts {
		list.Push(value.Text(text))
	}
	return list.Value()
}

// revealingOptions gives run the values of the secrets inside its options, such as headers:.
func revealingOptions(run builtin.RunFunc) builtin.RunFunc {
	return func(c *builtin.Call) (value.Value, error) {
		options, err := builtin.RevealEntries(c, c.Named.Value(), 2)
		if err != nil {
			return value.Undef, err
		}
		c.Named = options.Table()
		return run(c)
	}
}

// echoMask gives the mask for what comes back from a call that has sent secrets.
func echoMask(c *builtin.Call) secret.Mask {
	if !c.Host().KeepsOutput {
		return nil
	}
	return c.Secrets().Mask
}
