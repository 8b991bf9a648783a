package flowlib

import (
	"fmt"
	"strings"

	"github.com/bose-workflow/bose/lang"
)

// withoutOption says what leaving an option out means. For these options an empty value
// is refused, because data that is missing must not choose that meaning by accident.
var withoutOption = map[string]string{
	"assignee":     "to let anybody answer",
	"choices":      "to offer none",
	"fields":       "to ask for none",
	"id":           "to have one generated",
	"key":          "to have one generated",
	"until":        "to wait without a deadline",
	"from":         "to count from now",
	"calendar":     "to use the default one",
	"messages":     "to wait for none",
	"subprocesses": "to wait for none",
	"slots":        "for a single holder",
	"method":       "for the default",
	"timeout":      "for the default",
	"retries":      "to try only once",
	"backoff":      "for the default",
	"max_backoff":  "for the default",
}

// checkEmptyOptions refuses an option that is given with no value.
func checkEmptyOptions(c *lang.Call) error {
	for name, v := range c.Options() {
		meaning, matters := withoutOption[name]
		if matters && (!v.Defined() || v.Kind() == lang.KindText && strings.TrimSpace(v.Text()) == "") {
			return fmt.Errorf("%s: is empty: give it a value, or leave it out %s", name, meaning)
		}
	}
	return nil
}
