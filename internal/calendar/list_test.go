package calendar

import (
	"strings"
	"testing"
)

const cabinetList = "国民の祝日・休日月日,国民の祝日・休日名称\r\n2027/1/1,元日\r\n2027/1/11,成人の日\r\n2027/2/23,天皇誕生日\r\n"

// eventsOf gives an iCalendar file with an event for each text of properties.
func eventsOf(events ...string) string {
	text := "BEGIN:VCALENDAR\nVERSION:2.0\n"
	for _, e := range events {
		text += "BEGIN:VEVENT\n" + e + "\nEND:VEVENT\n"
	}
	return strings.ReplaceAll(text+"END:VCALENDAR\n", "\n", "\r\n")
}

func TestListsOfHolidays(t *testing.T) {
	const cabinet = "1/1 1/11 2/23"
	for _, c := range []struct{ name, file, content, want string }{
		{"as published", "c.csv", cabinetList, cabinet},
		{"titles, empty rows and semicolons", "c.csv", "\ufeffHolidays, 2027-2028\n;\n" + strings.ReplaceAll(cabinetList, ",", " ; ") + ";\n", cabinet},
		{"no heading, and the name first", "C.CSV", "1\tNew Year\t2027-01-01 00:00:00\n2\tAdults, all\t2027年1月11日\n3\t\tFeb 23, 2027", cabinet},
		{"the month is first, as the 23rd shows", "c.csv", "1/1/2027\n1/11/2027\n2/23/2027", cabinet},
		{"a range", "c.csv", "2026/12/31-2027/1/2,Closed", "1/1 1/2"},

		{"the end is the day after", "c.ics", eventsOf("DTSTART;VALUE=DATE:20270813\nDTEND;VALUE=DATE:20270815"), "8/13 8/14"},
		{"stray spaces", "c.ics", strings.ReplaceAll(eventsOf("DTSTART:20270813"), "\r\n", " \n  \n"), "8/13"},
		{"other ways to end", "c.ics", eventsOf("DTSTART:20270101", "DTSTART:20270201\nDTEND:20270201", "DTSTART:20270301\nDURATION:P2D"), "1/1 2/1 3/1 3/2"},
		{"what is no day off", "c.ics", eventsOf(
			"DTSTART;TZID=Tokyo Standard Time:20270101T000000\nDTEND;TZID=Tokyo Standard Time:20270102T000000",
			"DTSTART:20270201T090000Z\nDTEND:20270202T100000Z", "DTSTART:20270202T000000Z\nDURATION:PT1H",
			"DTSTART:20270301\nSTATUS:CANCELLED", `DESCRIPTION:Observance\nTo hide them`+"\nDTSTART:20270214"), "1/1"},
		{"repeats", "c.ics", eventsOf(
			"DTSTART:20001123\nRRULE:FREQ=YEARLY;BYMONTH=11;BYDAY=4TH",
			"UID:a\nDTSTART:20270105\nRRULE:FREQ=MONTHLY;UNTIL=20270405\nEXDATE;VALUE=DATE:20270205\nRDATE:20270601,20270602",
			"UID:a\nRECURRENCE-ID:20270305\nDTSTART:20270308"), "1/5 3/8 4/5 6/1 6/2 11/25"},
	} {
		set := open(t, Settings{Dir: folder(t, map[string]string{c.file: c.content})})
		if got := listed(t, set, "c", 2027); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestAMistakeInAListIsNamed(t *testing.T) {
	for _, c := range []struct{ file, content, want string }{
		{"c.csv", "date,name\n", "it lists no holidays"},
		{"c.csv", "date,name\n2027/2/30,x\n2027/3/1,y", `:2: "2027/2/30": February 2027 has no day 30`},
		{"c.csv", "2027/1/1x,x\n2027/3/1,y", ":1: "},
		{"c.csv", "1/1,x\n2027/3/1,y", "with its year"},
		{"c.csv", cabinetList + "soon,x", ":5: the row has no date"},
		{"c.csv", "1/1/2027\n3/5/2027", ":2: 3/5/2027 could have the month or the day first"},
		{"c.csv", "25/12/2027", "no month 25"},
		{"c.csv", "2027/8/13,2027/8/16", "two dates"},
		{"c.csv", "2027/1/1,\"x\n2027/1/2,y", ":1: extraneous or missing"},
		{"c.csv", "2027/1/1,\x8c\xb3\x93\xfa", "--encoding shift_jis"},
		{"c.ics", strings.TrimSuffix(eventsOf("DTSTART:20270101"), "END:VCALENDAR\r\n"), "cut short"},
		{"c.ics", eventsOf("DTSTART:20270101T090000Z"), "no all-day events"},
		{"c.ics", eventsOf("SUMMARY:Leap\nDTSTART:20270229"), `the event "Leap": its DTSTART is "20270229"`},
		{"c.ics", eventsOf("DTSTART:20270102\nDTEND:20270101"), "must last"},
		{"c.ics", eventsOf("DTSTART:20270101\nRRULE:FREQ=SECONDLY"), "must repeat by days"},
		{"c.ics", eventsOf("DTSTART:20270101\nDURATION:P300D\nRRULE:FREQ=DAILY"), "at most 200000 days"},
	} {
		_, err := Open(Settings{Default: "c", Dir: folder(t, map[string]string{c.file: c.content})})
		if err == nil || !strings.Contains(err.Error(), c.file) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want an error with %q", c.content, err, c.want)
		}
	}
}
