package ops

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/width"

	"github.com/bose-workflow/bose/internal/model"
)

// typedNumber takes what people write, and JSON does not: +1, 007, .5 and 1,200.
// Nobody groups thousands after a zero, so the comma of 0,500 is a decimal one, and is not taken.
var typedNumber = regexp.MustCompile(`^(?:\+|([-\x{2212}]))?([1-9]\d{0,2}(?:,\d{3})+|\d*)(\.\d+)?([eE][-+]?\d+)?$`)

// typedDate takes dates that begin with the whole year, since 04/05/2027 is a different day in different countries.
var typedDate = regexp.MustCompile(`^(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?) ?日?$|^(\d{4})(\d\d)(\d\d)$`)

// FormValues turns what was typed into a task's form into the Values of a reply.
// What does not fit its field stays text, for AnswerTask to point out.
func FormValues(task Task, typed func(name string) string) map[string]json.RawMessage {
	values := map[string]json.RawMessage{}
	for _, field := range task.Fields {
		values[field.Name] = formValue(field.Type, typed(field.Name))
	}
	return values
}

func formValue(kind model.FieldType, text string) json.RawMessage {
	narrow := strings.TrimSpace(width.Fold.String(text))
	switch kind {
	case model.FieldCheckbox:
		return strconv.AppendBool(nil, text != "")
	case model.FieldDate:
		return jsonText(typedDate.ReplaceAllString(narrow, "$1$4-$2$5-$3$6"))
	case model.FieldNumber:
		part := typedNumber.FindStringSubmatch(narrow)
		if part == nil || part[2]+part[3] == "" {
			return jsonText(text)
		}
		number := cmp.Or(strings.TrimLeft(strings.ReplaceAll(part[2], ",", ""), "0"), "0") + part[3] + part[4]
		if part[1] != "" {
			number = "-" + number
		}
		return json.RawMessage(number)
	default:
		return jsonText(strings.ReplaceAll(text, "\r\n", "\n"))
	}
}
