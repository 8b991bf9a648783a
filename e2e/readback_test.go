package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"
)

// readBack writes each way in which a script can print an instant, unless the text reads back as that instant.
const readBack = `DEFINE_SUBPROCESS main() {
  var data = flow_get_resume_data(), checked = 0;
  foreach i (data) {
    var at = data[i];
    var texts = [flow_time("epoch $at"), time_fmt("%FT%T%z", at), time_fmt("%Y/%m/%d %T %Z", time_local(at)), time_fmt("%a, %d %b %Y %T %z", at)];
    foreach k (texts) {
      if (time_diff(texts[k], at) != 0 || flow_time(texts[k]) ~!= texts[0] || time_mk(time_local(texts[k])) != at) write("$at is not ${texts[k]}\n");
      checked++;
    }
  }
  write("checked $checked\n");
}`

var printedInstant = regexp.MustCompile(`\d{4}/\d\d/\d\d( [A-Z][a-z]{2})? \d\d:\d\d:\d\d( [+-][\d:]+| [A-Z]{3,4}\b)?( [A-Z][a-z]{2}\b)?`)

func TestEveryPrintedInstantReadsBackAsItself(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"America/New_York", "Europe/London", "Australia/Lord_Howe", "America/Havana"} {
		t.Run(name, func(t *testing.T) {
			eachClockedSite(t, name, func(t *testing.T, s *clockedSite) {
				zone, err := time.LoadLocation(name)
				s.Check(err)
				instants := aroundChanges(zone, 40)
				s.Compile("read_back.spl", readBack)
				var seconds []int64
				for _, at := range instants {
					seconds = append(seconds, at.Unix())
				}
				data, err := json.Marshal(seconds)
				s.Check(err)
				s.OK("bose", "start", "read_back", "--data", string(data))
				if got, want := s.Settle(), fmt.Sprintln("checked", 4*len(instants)); got != want {
					t.Fatalf("the script wrote:\n%s", got)
				}
				for i, at := range instants[:6] {
					s.checkCommandsAt(fmt.Sprint("p", i), at)
				}
			})
		})
	}
}

// aroundChanges gives n rising instants, each within an hour of a change of the
// clocks. Every other one is in the half hour after its change.
func aroundChanges(zone *time.Location, n int) (instants []time.Time) {
	random := rand.New(rand.NewPCG(1, 2))
	change := time.Date(2027, 1, 1, 0, 0, 0, 0, zone)
	for len(instants) < n {
		_, change = change.ZoneBounds()
		instants = append(instants, change.Add(-time.Duration(1+random.IntN(3600))*time.Second), change.Add(time.Duration(random.IntN(1800))*time.Second))
	}
	return instants
}

// checkCommandsAt has commands and a flow print the instant, and gives what they print to bose when.
func (s *clockedSite) checkCommandsAt(id string, at time.Time) {
	s.T.Helper()
	s.now = at.Add(-time.Hour)
	epoch := fmt.Sprint("epoch ", at.Unix())
	s.bose("start", "tick", id, "--at", epoch)
	explained := s.bose("when", epoch, "--explain")
	printed := []string{
		explained,
		explained[strings.Index(explained, "result"):],
		s.bose("schedule", "add", id, "tick", "@every 1h"),
	}
	s.bose("schedule", "remove", id)
	_, waiting, _ := strings.Cut(s.bose("ps", "--script", "tick"), "until")
	for _, output := range append(printed, waiting) {
		text := printedInstant.FindString(output)
		var read struct{ Time time.Time }
		s.Check(json.Unmarshal([]byte(s.bose("when", text, "--json")), &read))
		if !read.Time.Equal(at) {
			s.T.Errorf("%v was printed as %q, which reads as %v", at, text, read.Time)
		}
	}
	s.now = at
	s.serves(printedInstant.FindString(explained))
}
