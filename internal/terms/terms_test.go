package terms

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/bose-workflow/bose/internal/model"
)

var long = strings.Repeat("x", 40_000)

var starts = []struct {
	data, kept string // kept is "" if that is the data
	terms      []string
}{
	{` 1042 `, `1042`, []string{"1042"}},
	{`"Ａ－１０４２"`, "", []string{"a-1042"}},
	{`{"no": "A-1", "again": " a-1 ", "sum": 12.50, "ok": true, "none": null, "deep": {"no": "B"}, "": ""}`, "", []string{"a-1", "12.50"}},
	{`["É", [1], -3]`, "", []string{"é", "-3"}},
	{`{"password" : "hunter22", "note": "it is hunter22", "n": 1}`, `{"password":"***", "note": "it is ***", "n": 1}`, []string{"1"}},
	{`{"db": {"api\u005fkey": ["k", 1]}, "token":123456}`, `{"db": {"api\u005fkey":"***"}, "token":"***"}`, nil},
	{`{"url": "mysql://me:pw1234@db/x", "h": "Bearer abc.def"}`, `{"url": "mysql://me:***@db/x", "h": "Bearer ***"}`, nil},
	{`{"file": "` + long + `", "no": 7}`, `{"file":"[left out: 40002 bytes]","no":7}`, []string{"7"}},
	{`"` + long + `"`, `"[left out: 40002 bytes]"`, nil},
	{`{"text": "` + long[:101] + `"}`, "", nil},
}

func TestWhatIsKeptOfAStart(t *testing.T) {
	for _, c := range starts {
		if c.kept == "" {
			c.kept = c.data
		}
		if got := OfStart(c.data); got.JSON != c.kept || !slices.Equal(got.Terms, c.terms) {
			t.Errorf("%.80s gave %.200s and %q", c.data, got.JSON, got.Terms)
		}
	}
}

func FuzzWhatIsKeptIsBoundedJSON(f *testing.F) {
	for _, c := range starts {
		f.Add(c.data)
	}
	f.Add("[" + strings.Repeat("1234,", 20_000) + "1]")
	f.Add("{" + strings.Repeat(`"a":1,`, 20_000) + `"b":2}`)
	f.Fuzz(func(t *testing.T, data string) {
		if !json.Valid([]byte(data)) || !utf8.ValidString(data) {
			return
		}
		got := OfStart(data)
		tooLong := slices.ContainsFunc(got.Terms, func(term string) bool { return utf8.RuneCountInString(term) > model.MaxIDLength })
		if !json.Valid([]byte(got.JSON)) || len(got.JSON) > 7*keptBytes || len(got.Terms) > mostValues || tooLong {
			t.Errorf("%.80s gave %.200s and %q", data, got.JSON, got.Terms)
		}
	})
}
