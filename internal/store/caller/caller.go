// Package caller carries who asks, and which scripts they may see, from a request's context into the store's statements.
package caller

import (
	"context"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store/dialect"
)

type actorKey struct{}

// ActingAs gives a context whose transactions are recorded in the audit log under a name.
func ActingAs(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, actorKey{}, name)
}

// ActorOf gives the name that a context carries, or "".
func ActorOf(ctx context.Context) string {
	name, _ := ctx.Value(actorKey{}).(string)
	return name
}

// A caller may be limited to some scripts. Its context carries that scope into every query, and what is
// outside it looks as if it did not exist. A statement applies it by a hint that follows a condition:
//
//	/*+ SCOPE p.script */            the column holds the name of a script
//	/*+ SCOPE OF e.process_key */    the column, named with its table, holds the key of a process

type scopeKey struct{}

// Within gives a context whose queries see only the scripts of a scope. The nil scope lifts the limit.
func Within(ctx context.Context, scope model.Scope) context.Context {
	return context.WithValue(ctx, scopeKey{}, scope)
}

// ScopeOf gives the scope that a context carries.
func ScopeOf(ctx context.Context) model.Scope {
	scope, _ := ctx.Value(scopeKey{}).(model.Scope)
	return scope
}

// ApplyScope turns each SCOPE hint into a condition, whose arguments it puts in their place.
func ApplyScope(ctx context.Context, d *dialect.Dialect, statement string, args []any) (string, []any) {
	for {
		before, rest, found := strings.Cut(statement, "/*+ SCOPE ")
		if !found {
			return statement, args
		}
		column, after, _ := strings.Cut(rest, " */")
		condition, patterns := InScope(d, column, ScopeOf(ctx))
		at := strings.Count(before, "?")
		statement, args = before+condition+after, slices.Concat(args[:at], patterns, args[at:])
	}
}

// InScope gives what a SCOPE hint for a column turns into, for any scope.
func InScope(d *dialect.Dialect, column string, scope model.Scope) (condition string, args []any) {
	if scope == nil {
		return "", nil
	}
	key, ofProcess := strings.CutPrefix(column, "OF ")
	if ofProcess {
		column = "scoped.script"
	}
	alternatives := []string{"1 = 0"}
	for _, pattern := range scope.Spellings() {
		matches, arg := d.Matches(column, pattern)
		alternatives, args = append(alternatives, matches), append(args, arg)
	}
	condition = "AND (" + strings.Join(alternatives, " OR ") + ")"
	if ofProcess {
		condition = "AND EXISTS (SELECT 1 FROM bose_process scoped WHERE scoped.process_key = " + key + " " + condition + ")"
	}
	return condition, args
}
