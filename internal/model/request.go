package model

// AwaitedRequest is the Name of a request whose caller waits for the reply.
const AwaitedRequest = "awaited"

// Awaited says whether the trigger is such a request. Its failure is the caller's, and no incident.
func (t *Trigger) Awaited() bool { return t.Kind == KindRequest && t.Name == AwaitedRequest }
