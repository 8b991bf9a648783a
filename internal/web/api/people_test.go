package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/people"
	"github.com/bose-workflow/bose/internal/ops/tasks"
	"github.com/bose-workflow/bose/internal/ops/tokens"
	"github.com/bose-workflow/bose/internal/testkit"
	"github.com/bose-workflow/bose/internal/testkit/inproc"
)

// hire makes a token for a person, who then calls under their name as if it were a role.
func (s *site) hire(name string, role ops.Role) ops.Role {
	var issued tokens.Issued
	s.do(admin, fmt.Sprintf(`POST tokens {"name": %q, "role": %q}`, name, role)).is(201).decode(&issued)
	s.secrets[ops.Role(name)] = issued.Secret
	return ops.Role(name)
}

// ask starts a process whose one task has that id and those options.
func (s *site) ask(id string, options map[string]any) {
	data, err := json.Marshal(options)
	s.Check(err)
	s.start("any", id, "", string(data))
}

func newOffice(t *testing.T, db config.DB) *site {
	s := newSite(t, db)
	inproc.Compile(t, s.ops, "any.spl", `function main() { var o = flow_get_resume_data(); return flow_task("Pay?", id: flow_get_process_id(), %o); }`)
	return s
}

func (s *site) everyPage(who ops.Role, query string) (listed []tasks.Task) {
	s.T.Helper()
	var page tasks.CountedPage
	for cursor := ""; cursor != "" || listed == nil; cursor = page.Next {
		page = tasks.CountedPage{}
		s.do(who, "GET tasks?limit=7&"+query+"&cursor="+cursor).is(200).decode(&page)
		listed = append(append([]tasks.Task{}, listed...), page.Tasks...)
	}
	if page.Count != len(listed) {
		s.T.Errorf("%s counts %d tasks, and lists %d", query, page.Count, len(listed))
	}
	return listed
}

func idsOf(listed []tasks.Task) []string {
	return ops.Mapped(listed, func(t tasks.Task) string { return t.ID })
}

// The store picks an inbox, and ops decides who may answer. This holds each to the other.
func TestAnInboxHoldsInOrderExactlyWhatItsOwnerMayAnswer(t *testing.T) {
	t.Parallel()
	testkit.EachDB(t, func(t *testing.T, db config.DB) {
		s := newOffice(t, db)
		sato, suzuki := s.hire("sato", assignee), s.hire("suzuki", assignee)
		s.hire("ito", assignee)
		s.do(admin, `POST groups {"name": "finance", "add": ["sato", "suzuki"]}`).is(201)
		s.do(admin, `POST groups {"name": "legal", "add": ["suzuki"]}`).is(201)
		s.do(suzuki, `POST users/suzuki/away {"deputy": "sato"}`).is(200)
		s.do("ito", `POST users/ito/away {"deputy": "suzuki"}`).is(200)
		random := rand.New(rand.NewPCG(1, 2))
		for i := range 48 {
			options := map[string]any{"priority": random.IntN(3), "details": []string{"Ｔｅａ", "coffee"}[i%2]}
			for _, option := range [][]string{{"assignee", "", "", "sato", "suzuki", "ito"}, {"group", "finance", "legal", "other"}, {"not_by", "", "Sato", "suzuki"}, {"until", "2998/01/01", "2998/01/02"}} {
				if j := random.IntN(len(option)); j > 0 && option[j] != "" {
					options[option[0]] = option[j]
				}
			}
			s.ask(fmt.Sprint("t", i), options)
		}
		s.settle()

		all, inbox := s.everyPage(admin, "sort=oldest"), s.everyPage(sato, "sort=oldest")
		byDeadline := func(a, b tasks.Task) int {
			never := time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)
			return cmp.Or(a.Until, never).Compare(cmp.Or(b.Until, never))
		}
		for order, compare := range map[string]func(a, b tasks.Task) int{
			"deadline": func(a, b tasks.Task) int { return cmp.Or(byDeadline(a, b), b.Priority-a.Priority) },
			"priority": func(a, b tasks.Task) int { return cmp.Or(b.Priority-a.Priority, byDeadline(a, b)) },
		} {
			for who, unsorted := range map[ops.Role][]tasks.Task{admin: all, sato: inbox} {
				got, want := idsOf(s.everyPage(who, "sort="+order)), idsOf(slices.SortedStableFunc(slices.Values(unsorted), compare))
				if !slices.Equal(got, want) {
					t.Errorf("by %s, %s gets %v, not %v", order, who, got, want)
				}
			}
		}
		for query, picks := range map[string]func(tasks.Task) bool{
			"search=" + url.QueryEscape("PAY tea"): func(t tasks.Task) bool { return string(t.Details) != `"coffee"` },
			"group=legal":                          func(t tasks.Task) bool { return t.Group == "legal" },
			"priority=high&due=2998-01-01":         func(t tasks.Task) bool { return t.Priority > 0 && t.Until.Year() == 2998 && t.Until.Day() == 1 },
			"for=sato":                             func(t tasks.Task) bool { return slices.Contains(idsOf(inbox), t.ID) },
		} {
			got, want := idsOf(s.everyPage(admin, query)), idsOf(slices.DeleteFunc(slices.Clone(all), func(t tasks.Task) bool { return !picks(t) }))
			if len(want) == 0 || !slices.Equal(got, want) {
				t.Errorf("%s gives %v, not %v", query, got, want)
			}
		}

		var taken []string
		for _, task := range all {
			if s.do(sato, "POST tasks/"+task.ID+"/answer").status == 202 {
				taken = append(taken, task.ID)
			}
		}
		if len(all) != 48 || len(taken) < 10 || len(taken) > 38 || !slices.Equal(taken, idsOf(inbox)) {
			t.Errorf("of %d tasks, the inbox had %v, and %v could be answered", len(all), idsOf(inbox), taken)
		}
		slices.Reverse(taken)
		if got := idsOf(s.everyPage(sato, "answered_by=sato")); !slices.Equal(got, taken) {
			t.Errorf("the answered ones are %v, not %v", got, taken)
		}
		s.do(suzuki, "GET tasks?answered_by=suzuki").is(200, `"by":"sato","on_behalf_of":"suzuki"`)
		s.do(suzuki, "GET tasks?answered_by=sato").is(403)
		s.do(sato, "GET tasks?sort=deadline&cursor=5").is(400)
	})
}

func TestOfManyClaimsOneIsTaken(t *testing.T) {
	t.Parallel()
	testkit.EachDB(t, func(t *testing.T, db config.DB) {
		s := newOffice(t, db)
		members := []ops.Role{s.hire("a", assignee), s.hire("b", assignee), s.hire("c", assignee), s.hire("d", assignee)}
		s.do(admin, `POST groups {"name": "finance", "add": ["a", "b", "c", "d"]}`).is(201)
		s.ask("t", map[string]any{"group": "finance"})
		s.settle()
		var taken atomic.Int32
		var racers sync.WaitGroup
		for _, member := range members {
			racers.Go(func() {
				if r := s.do(member, "POST tasks/t/claim"); r.status == 200 {
					taken.Add(1)
				} else {
					r.is(409, "is with")
				}
			})
		}
		racers.Wait()
		var task tasks.Task
		s.do(members[0], "GET tasks/t").is(200).decode(&task)
		if taken.Load() != 1 {
			t.Fatalf("%d claims were taken", taken.Load())
		}
		other := members[slices.IndexFunc(members, func(m ops.Role) bool { return string(m) != task.Assignee })]
		s.do(other, "POST tasks/t/answer").is(409)
		s.do(other, "POST tasks/t/release").is(409)
		s.do(ops.Role(task.Assignee), "POST tasks/t/release").is(200)
		s.do(other, "POST tasks/t/answer").is(202)
	})
}

func TestNoRoleAnswersAgainstNotBy(t *testing.T) {
	t.Parallel()
	s := newOffice(t, testkit.SQLite(t))
	boss := s.hire("boss", operator)
	s.ask("t", map[string]any{"assignee": "assignee", "not_by": []string{"admin", "boss"}})
	s.ask("u", map[string]any{"assignee": "assignee"})
	s.settle()
	s.do(admin, "POST tasks/t/answer").is(403, "not_by")
	s.do(admin, `POST tasks/t/answer {"by": "assignee"}`).is(403, "not_by")
	s.do(boss, "GET tasks/t/candidates").is(200, `{"people":["assignee"],"groups":[]}`)
	s.do(boss, `POST tasks/t/reassign {"assignee": "boss"}`).is(400, "not_by")
	s.do(boss, `POST tasks/t/reassign {"assignee": "viewer"}`).is(400, "no right")
	s.do(assignee, `POST users/assignee/away {"deputy": "boss"}`).is(200)
	s.do(boss, "POST tasks/t/answer").is(403, "not_by")
	s.do(assignee, `POST users/assignee/back`).is(200)
	s.do(boss, `POST users/assignee/away {"deputy": "boss"}`).is(403)
	s.do(boss, "POST tasks/u/answer").is(403, "not for boss")
	s.do(admin, `POST tasks/u/answer {"by": "assignee"}`).is(202, `"by":"assignee","entered_by":"admin"`)
}

func TestATokenAndAnAbsenceEndOnTime(t *testing.T) {
	t.Parallel()
	s := newOffice(t, testkit.SQLite(t))
	var issued tokens.Issued
	s.do(admin, `POST tokens {"name": "temp", "role": "assignee", "expires": "2d"}`).is(201).decode(&issued)
	s.do(assignee, `POST users/assignee/away {"deputy": "temp", "from": "+1 hour", "until": "+1 day"}`).is(200)
	s.ask("t", map[string]any{"assignee": "temp", "remind": "+1 day"})
	s.settle()
	var ahead time.Duration
	later := inproc.Open(t, s.ops.Settings, ops.Options{Now: func() time.Time { return time.Now().Add(ahead) }})
	for hours, want := range map[int]string{0: "<nil> 1 0 false", 2: "<nil> 2 0 false", 26: "<nil> 1 0 true", 50: "the token has expired 1 1 true"} {
		ahead = time.Duration(hours) * time.Hour
		_, refusal := people.Authenticate(t.Context(), later, issued.Secret)
		standing, err := people.StandingOf(t.Context(), later, "temp")
		s.Check(err)
		stranded, err := tasks.ListStranded(t.Context(), later)
		s.Check(err)
		task, err := tasks.Find(t.Context(), later, "t", 0)
		s.Check(err)
		if got := fmt.Sprintf("%v %d %d %v", refusal, len(standing), len(stranded), task.Reminded); got != want {
			t.Errorf("after %d hours: %s, not %s", hours, got, want)
		}
	}
}
