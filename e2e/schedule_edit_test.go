package e2e

import (
	"testing"

	"github.com/bose-workflow/bose/internal/ops/schedules"
)

func TestAnEditedScheduleStillWaitsForItsProcess(t *testing.T) {
	eachClockedSite(t, "UTC", func(t *testing.T, s *clockedSite) {
		s.at("2027-04-01T09:10:00Z").bose("schedule", "add", "alone", "hold", "@hourly")
		s.at("2027-04-01T10:00:00Z").serves("begun")
		s.at("2027-04-01T10:20:00Z").bose("schedule", "edit", "alone", "@every 25m")
		s.lists("alone", schedules.Active, "2027-04-01T10:45:00Z")
		s.at("2027-04-01T10:45:00Z").serves()
		s.bose("continue", "alone-20270401T100000Z", "main")
		s.serves()

		// An edit that leaves the times alone keeps their phase.
		s.at("2027-04-01T10:50:00Z").bose("schedule", "edit", "alone", "--script", "tick")
		s.at("2027-04-01T11:10:00Z").serves("2027/04/01 11:10:00")

		// A time that came while no dispatcher ran is not lost, and the new rule's 11:30 is not made up for.
		s.at("2027-04-01T11:40:00Z").bose("schedule", "edit", "alone", "--when", "30 * * * *")
		s.serves("2027/04/01 11:40:00")
		if got := s.lists("alone", schedules.Active, "2027-04-01T12:30:00Z"); got.LastProcess != "alone-20270401T113500Z" {
			t.Errorf("the last process is %q", got.LastProcess)
		}

		s.bose("schedule", "pause", "alone")
		s.at("2027-04-01T15:00:00Z").bose("schedule", "edit", "alone", "0 9 * * *", "--calendar", "jp")
		s.serves()
		s.lists("alone", schedules.Paused, "")
		s.bose("schedule", "resume", "alone")
		s.lists("alone", schedules.Active, "2027-04-02T00:00:00Z")
	})
}
