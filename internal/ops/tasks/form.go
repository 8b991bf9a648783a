package tasks

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/width"

	"github.com/bose-workflow/bose/internal/amount"
	"github.com/bose-workflow/bose/internal/model"
)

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
		number, err := amount.Read(text)
		if err != nil {
			return jsonText(text)
		}
		return json.RawMessage(number)
	default:
		return jsonText(strings.ReplaceAll(text, "\r\n", "\n"))
	}
}
