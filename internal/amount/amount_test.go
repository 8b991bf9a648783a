package amount

import (
	"encoding/json"
	"errors"
	"testing"
)

var readable = map[string]string{
	"1200": "1200", " +007 ": "7", ".5": "0.5", "5.": "5", "1,299.00": "1299.00", "12,34,567": "1234567", "1e-3": "1e-3",
	"$1,299": "1299", "-$5": "-5", "$-5": "-5", "5\u00a0€": "5", "￥１，２００": "1200", "\u3000１２００円": "1200", "\u22120.5": "-0.5",
	"12,345,678,901,234,567,890.123": "12345678901234567890.123",
}

var refused = map[error][]string{
	ErrComma:    {"1,5", "0,500", "1.299,00", "1,2345", "1234,567", ",5", "1,", "1,,000", "12,50 €"},
	ErrNoNumber: {"", "$", ".", "-", "12kg", "5%", "1 2", "1.2.3", "--5", "-$-5", "$5€", "(5)", "5-", "1万", "²", "①", "0x1F", "NaN"},
}

func TestRead(t *testing.T) {
	for text, want := range readable {
		if got, err := Read(text); got != want || err != nil {
			t.Errorf("%q: got %q, %v, want %s", text, got, err, want)
		}
	}
	for want, texts := range refused {
		for _, text := range texts {
			if got, err := Read(text); !errors.Is(err, want) {
				t.Errorf("%q: got %q, %v, want %v", text, got, err, want)
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	for text := range readable {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		number, err := Read(text)
		if again, _ := Read(number); err == nil && (again != number || !json.Valid([]byte(number))) {
			t.Errorf("%q reads as %q, and that as %q", text, number, again)
		}
	})
}
