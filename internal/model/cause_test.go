package model

import "testing"

func TestCausesThatDifferOnlyInTheirValuesAreOneGroup(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{`o.spl:3: no item "tea"`, `o.spl:3: no item "rice"`, true},
		{`o.spl:3: no stock for A-1042 at 10:30`, `o.spl:3 (version 2): no stock for odr_7 at 9:00`, true},
		{`o.spl:3: cannot mail a@x.example`, `o.spl:3: cannot mail bob@y.example`, true},
		{`o.spl:3: division by zero`, `o.spl:4: division by zero`, false},
		{`o.spl:3: no stock`, `o.spl:3: no buyer`, false},
		{`o.spl:3: the server answered 503`, `o.spl:3: the server answered 404`, false},
		{`o.spl:3: it ended with status 1`, `o.spl:3: it ended with status 2`, false},
	} {
		if (GroupOfCause(c.a) == GroupOfCause(c.b)) != c.same {
			t.Errorf("%q and %q have in common %q and %q", c.a, c.b, CommonCause(c.a), CommonCause(c.b))
		}
	}
}
