package store

import "context"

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

// Actor gives the name of the query's caller, or "".
func (q *Query) Actor() string { return ActorOf(q.ctx) }
