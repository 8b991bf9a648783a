package spell

import "testing"

func TestHint(t *testing.T) {
	names := []string{"flow_sleep", "flow_sleep_until", "lease", "x", "注文番号"}
	for name, want := range map[string]string{
		"flow_slep":       ` (did you mean "flow_sleep"?)`,
		"flow_sleep_till": ` (did you mean "flow_sleep_until"?)`,
		"LEASE":           ` (did you mean "lease"?)`,
		"注文番":             ` (did you mean "注文番号"?)`,
		"y":               "",
		"unrelated":       "",
	} {
		if got := Hint(name, names); got != want {
			t.Errorf("Hint(%q) = %q, want %q", name, got, want)
		}
	}
}
