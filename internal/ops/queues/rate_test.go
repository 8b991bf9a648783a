package queues

import "testing"

func FuzzParseRate(f *testing.F) {
	for text, want := range map[string]string{
		"10/s": "10/s", " 10 / Second ": "10/s", "１０／ｓ": "10/s", "600 per hour": "600/h", "100/min": "100/m", "5/10s": "5/10s", "1/1.5s": "1/1500ms",
		"2/60m": "2/h", "1/week": "1/7d",
		"10": "", "10/": "", "0/s": "", "-1/s": "", "0.5/s": "", "1,000/h": "", "10/5": "", "10/0s": "", "10/month": "", "10/M": "", "1/400d": "", "1/s/s": "",
	} {
		f.Add(text)
		if rate, err := parseRate(text); (err == nil) != (want != "") || err == nil && spellRate(rate) != want {
			f.Errorf("%q gave %+v, %v; want %q", text, rate, err, want)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		rate, err := parseRate(text)
		if err != nil {
			return
		}
		if again, err := parseRate(spellRate(rate)); again != rate {
			t.Errorf("%q gave %+v, and its spelling %+v, %v", text, rate, again, err)
		}
	})
}
