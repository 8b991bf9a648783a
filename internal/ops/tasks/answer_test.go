package tasks

import (
	"testing"

	"github.com/bose-workflow/bose/internal/model"
)

func TestWhatIsTypedIntoAFormReachesTheScriptOrIsPointedOut(t *testing.T) {
	for _, c := range []struct {
		kind        model.FieldType
		required    bool
		typed, want string
	}{
		{model.FieldNumber, true, "0", `{"f":0}`},
		{model.FieldNumber, false, " １,２００ ", `{"f":1200}`},
		{model.FieldNumber, false, "-.5", `{"f":-0.5}`},
		{model.FieldNumber, false, "+007", `{"f":7}`},
		{model.FieldNumber, false, "1,5", FaultMalformed},
		{model.FieldNumber, false, "0,500", FaultMalformed},
		{model.FieldNumber, false, "-00,500", FaultMalformed},
		{model.FieldNumber, false, "1.200,50", FaultMalformed},
		{model.FieldNumber, false, "\u22121,500.5", `{"f":-1500.5}`},
		{model.FieldNumber, false, "-", FaultMalformed},
		{model.FieldNumber, false, "1e999", FaultMalformed},
		{model.FieldNumber, false, "NaN", FaultMalformed},
		{model.FieldNumber, false, "", `{}`},
		{model.FieldDate, false, "２０２７/４/１", `{"f":"2027-04-01"}`},
		{model.FieldDate, false, "2027年4月1日", `{"f":"2027-04-01"}`},
		{model.FieldDate, false, "20270401", `{"f":"2027-04-01"}`},
		{model.FieldDate, false, "04/05/2027", FaultMalformed},
		{model.FieldDate, false, "01/15/27", FaultMalformed},
		{model.FieldDate, false, "0027-01-15", FaultMalformed},
		{model.FieldDate, false, "2027-02-29", FaultMalformed},
		{model.FieldCheckbox, false, "", `{"f":false}`},
		{model.FieldCheckbox, true, "", FaultMissing},
		{model.FieldCheckbox, true, "on", `{"f":true}`},
		{model.FieldSelect, false, "１", `{"f":"１"}`},
		{model.FieldSelect, false, "1", FaultUnknown},
		{model.FieldText, true, " \u3000", FaultMissing},
		{model.FieldText, false, "１\r\n\"2", `{"f":"１\n\"2"}`},
	} {
		fields := []model.TaskField{{Name: "f", Type: c.kind, Required: c.required, Options: []string{"１"}}}
		values := FormValues(Task{Fields: fields}, func(string) string { return c.typed })
		object, faults := checkReply(model.TaskForm{Fields: fields}, Reply{Values: values})
		got := string(object)
		if len(faults) > 0 {
			got = faults[0].Fault
		}
		if got != c.want {
			t.Errorf("%s %q: got %s, want %s", c.kind, c.typed, got, c.want)
		}
	}
}
