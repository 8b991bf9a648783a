package e2e

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/japanese"
)

const closures = `BEGIN:VCALENDAR
VERSION:2.0
BEGIN:VEVENT
SUMMARY:Summer\, closed
DTSTART;VALUE=DATE:20270105
DTEND;VALUE=DATE:20270107
END:VEVENT
END:VCALENDAR
`

func TestCalendarsAsPeopleSaveThem(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		writeShiftJIS := func(name, text string) {
			encoded, err := japanese.ShiftJIS.NewEncoder().String(text)
			s.Check(err)
			s.Write(name, encoded)
		}
		gives := func(code int, want string, args ...string) {
			t.Helper()
			j := s.Start("bose", args...)
			if got := j.Wait(); got != code || !strings.Contains(j.Stdout.String()+j.Stderr.String(), want) {
				t.Errorf("bose %q exited with %d, want %d and %q:\n%s%s", args, got, code, want, &j.Stdout, &j.Stderr)
			}
		}
		writeShiftJIS("syukujitsu.csv", "国民の祝日・休日月日,国民の祝日・休日名称\r\n2027/1/1,元日\r\n2027/1/4,臨時の休日\r\n")
		gives(1, "--encoding shift_jis", "calendar", "syukujitsu.csv", "2027")
		gives(0, "元日", "calendar", "syukujitsu.csv", "2027", "--encoding", "shift_jis")
		gives(0, "2027/01/05 10:00:00", "when", "+1 business day", "--now", "2026/12/31 10:00", "--calendar", "syukujitsu.csv", "--encoding", "cp932")
		gives(0, "09:00-18:00", "calendar", "import", "syukujitsu.csv", "jp", "--encoding", "shift_jis")
		gives(1, "give --replace", "calendar", "import", "syukujitsu.csv", "jp", "--encoding", "shift_jis")
		gives(1, "UTF-8, not shift_jis", "calendar", "import", "env/calendars/jp.csv", "--replace", "--encoding", "shift_jis")
		gives(0, "臨時の休日", "calendar", "jp", "2027")

		writeShiftJIS("env/calendars/acme.cnf", "Base = jp\n*Holiday\n1/5 - 1/7 = 年始休業\n")
		gives(1, "acme.cnf:3: the line is not in the encoding", "calendar", "acme", "2027")
		gives(0, "imported acme", "calendar", "import", "env/calendars/acme.cnf", "--encoding", "shift_jis", "--replace")
		gives(0, "年始休業", "calendar", "acme", "2027")

		s.Write("env/calendars/closures.ics", closures)
		gives(0, "Summer, closed", "calendar", "closures", "2027")

		s.Compile("due.spl", `DEFINE_SUBPROCESS main() {
			write(flow_time("+1 business day", from: "2026/12/31 10:00", calendar: "acme") ~ "\n");
			write(flow_time("+1 business day", from: "2027/01/04 10:00", calendar: "closures") ~ "\n");
		}`)
		s.OK("bose", "start", "due")
		if got := s.Settle(); got != "2027/01/08 10:00:00\n2027/01/07 10:00:00\n" {
			t.Errorf("the flow wrote:\n%s", got)
		}
	})
}
