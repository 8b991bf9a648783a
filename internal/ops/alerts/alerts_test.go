package alerts

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/ops/locks"
	alertstore "github.com/bose-workflow/bose/internal/store/alerts"
)

var dawn = time.Date(2027, 4, 1, 9, 0, 0, 0, time.UTC)

// story looks once a second, and gives what is told. A count of 0 finds nothing, and -1 sees only a part of the store.
func story(counts []int) string {
	var m alertstore.Memory
	var told []string
	for second, count := range counts {
		s := sighting{now: dawn.Add(time.Duration(second) * time.Second), partial: count < 0}
		if count > 0 {
			s.found = []finding{{Key: "cause", Count: count}}
		}
		for _, c := range advance(&m, s, 2*time.Second) {
			told = append(told, fmt.Sprintf("%ds %s %d", second, c.state, c.episode.Peak))
		}
	}
	return strings.Join(told, ", ")
}

func TestATroubleIsToldOnceItHasSettled(t *testing.T) {
	for name, c := range map[string]struct {
		counts []int
		want   string
	}{
		"a burst":                  {[]int{3, 400, 1000, 1000, 1000, 1000, 7, 0, 0, 0, 0}, "4s firing 1000, 9s over 1000"},
		"a count that never rests": {[]int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14}, "12s firing 13"},
		"a moment":                 {[]int{1, 1, 0, 0, 0, 1, 0, 0, 0}, ""},
		"a retry that fails again": {[]int{1, 1, 1, 0, 0, 1, 0, 1, 1, 1}, "2s firing 1"},
		"a shard that is down":     {[]int{1, 1, 1, -1, -1, -1, -1, 1}, "2s firing 1"},
		"a second time":            {[]int{1, 1, 1, 0, 0, 0, 2, 2, 2}, "2s firing 1, 5s over 1, 8s firing 2"},
	} {
		if got := story(c.counts); got != c.want {
			t.Errorf("%s told %q, want %q", name, got, c.want)
		}
	}
}

func TestAFloodOfCausesMakesFewMessages(t *testing.T) {
	var m alertstore.Memory
	s := sighting{now: dawn}
	for i := range 5000 {
		s.found = append(s.found, finding{Key: fmt.Sprint(i), Count: 1})
	}
	changes := advance(&m, s, 0)
	if len(changes) != mostEpisodes+1 || changes[mostEpisodes].episode.Count != 5000-mostEpisodes {
		t.Fatalf("%d messages, the last %+v", len(changes), changes[len(changes)-1])
	}
	slices.Reverse(s.found)
	if again := advance(&m, s, 0); len(again) > 0 {
		t.Errorf("the same findings in another order told %+v", again)
	}
}

func TestEachRingIsOneDeadlock(t *testing.T) {
	lock := func(id, holder, waiter string) locks.Lock {
		return locks.Lock{ID: id, Deadlock: true, Holders: []locks.Party{{Process: holder}}, Waiters: []locks.Party{{Process: waiter, Deadlocked: true}, {Process: "bystander"}}}
	}
	got := deadlocksAmong([]locks.Lock{lock("a", "p", "q"), lock("b", "r", "s"), lock("c", "q", "p"), lock("d", "s", "r"), {ID: "e", Holders: []locks.Party{{Process: "p"}}}})
	want := []finding{{Key: "a", Subject: "a, c", Count: 2, Example: "p", Page: "/locks"}, {Key: "b", Subject: "b, d", Count: 2, Example: "r", Page: "/locks"}}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestAWrongDefinitionIsRefusedWithoutQuotingASecret(t *testing.T) {
	const credential = "0123456789abcdefSECRET00"
	for _, c := range []struct {
		want string
		d    Definition
	}{
		{"needs an event", Definition{On: "incidents", Start: "s"}},
		{"somebody to tell", Definition{On: Incident}},
		{"too old", Definition{On: OldProcess, Start: "s"}},
		{"give it a unit", Definition{On: OldProcess, Limit: "3", Start: "s"}},
		{"more than 0", Definition{On: Lag, Limit: "0", Start: "s"}},
		{"goes only with", Definition{On: Incident, Limit: "3d", Start: "s"}},
		{"no script would run", Definition{On: NoDispatcher, Start: "s"}},
		{"no mail address", Definition{On: Incident, Mail: []string{"a@example.com\r\nBcc: b@example.com"}}},
		{"hold a credential", Definition{On: Incident, URL: "https://chat.example/services/T0/B0/" + credential}},
		{"hold a credential", Definition{On: Incident, URL: "https://chat.example/invoke?sig=" + credential}},
		{"hold a credential", Definition{On: Incident, URL: "https://me:" + credential + "@chat.example/"}},
		{"http or https", Definition{On: Incident, URL: "chat.example/" + credential}},
		{"not the value", Definition{On: Incident, URL: "URL", Secret: "whsec_" + credential}},
	} {
		c.d.Name = "ops"
		if got := fmt.Sprint(c.d.Check()); !strings.Contains(got, c.want) || strings.Contains(got, credential) {
			t.Errorf("%+v gave %q, want %q", c.d, got, c.want)
		}
	}
}

func TestACauseMentionsNobodyInSlack(t *testing.T) {
	if text := postOf(News{Trouble: Trouble{Cause: "<!channel> & co"}}).Text; !strings.Contains(text, "&lt;!channel&gt; &amp; co") {
		t.Errorf("the text is %q", text)
	}
}
