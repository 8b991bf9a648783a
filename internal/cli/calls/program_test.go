package calls

import (
	"strings"
	"testing"
)

func TestWhatAProgramPrintsBecomesItsResult(t *testing.T) {
	const refused = ""
	for output, want := range map[string]string{
		"": "null", " \n": "null", "42\n": "42", `"42"`: `"42"`, "007\n": `"007"`, "done\r\n": `"done"`, "a\nb\n": `"a\nb"`, "[INFO] done": `"[INFO] done"`,
		"\ufeff{\"a\": 1}\r\n": `{"a": 1}`,
		`{"a": 1`:              refused, "starting\n{\"a\": 1}\n": refused, "{}\n{}\n": refused, "starting\n[1, 2]\n": refused, "{'a': 1}": refused,
		"['a', 'b']": refused, "caf\xe9": refused, "{\x00}\x00": refused, "4\x002\x00": refused,
	} {
		got, err := resultOf([]byte(output))
		if strings.TrimSpace(string(got)) != want || (err != nil) != (want == refused) {
			t.Errorf("%q gave %s, %v; want %s", output, got, err, want)
		}
	}
}
