package model

import "testing"

func TestAScopeAllowsTheScriptsThatItsPatternsMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, script string
		allowed         bool
	}{
		{"order", "order.spl", true}, {"order.spl", "order.spl", true}, {"order", "order_saga.spl", false}, {"Order", "order.spl", false},
		{"order*", "order_saga.spl", true}, {"order*", "reorder.spl", false}, {"*_saga", "order_saga.spl", true}, {"*_saga", "order_saga2.spl", false},
		{"a*b*c", "a-c-b-c.spl", true}, {"a*b*c", "a-c.spl", false}, {"ab*ba", "aba", false}, {"経費*", "経費精算.spl", true}, {"*", "x", true},
	} {
		if got := (Scope{c.pattern}).Allows(c.script); got != c.allowed {
			t.Errorf("that %q allows %q is %v", c.pattern, c.script, got)
		}
	}
	if !Scope(nil).Allows("order.spl") || (Scope{}).Allows("order.spl") {
		t.Error("only the nil scope allows every script")
	}
}
