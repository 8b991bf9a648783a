package alerts

import (
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	alertstore "github.com/bose-workflow/bose/internal/store/alerts"
)

// A State is what a message says of its trouble.
type State string

const (
	firing State = "firing"
	over   State = "over"
	trial  State = "test"
)

const (
	// mostEpisodes bounds what one alert tells of separately. Further findings share one episode.
	mostEpisodes = 20
	// othersKey is that episode's, and can be no finding's.
	othersKey = "\nothers"
	// longestGathering is how many settling times a count may go on rising before it is told.
	longestGathering = 6
)

// A change is an episode that is to be told of.
type change struct {
	state   State
	episode alertstore.Episode
}

func beginEpisode(f finding, now time.Time) alertstore.Episode {
	return alertstore.Episode{Finding: f, ID: ulid.Make().String(), Since: now, Grew: now}
}

// A sighting is the result of one look.
type sighting struct {
	found []finding
	now   time.Time
	// partial says that a part of the store was not seen, so that nothing can be called over.
	partial bool
}

// advance brings a memory up to a sighting, and gives what is to be told. A trouble is told once its count has
// not risen for the settling time, and is over once it has stayed away for as long.
func advance(m *alertstore.Memory, s sighting, settle time.Duration) (changes []change) {
	present := map[string]finding{}
	for _, f := range admit(m, s) {
		present[f.Key] = f
	}
	var kept []alertstore.Episode
	for _, e := range m.Episodes {
		f, found := present[e.Key]
		switch {
		case found:
			if observe(&e, f, s.now, settle) {
				changes = append(changes, change{firing, e})
			}
			noteSkip(m, f)
		case s.partial:
		case !e.Told:
			continue
		default:
			if e.Gone.IsZero() {
				e.Gone = s.now
			}
			if s.now.Sub(e.Gone) >= settle {
				changes = append(changes, change{over, e})
				continue
			}
		}
		kept = append(kept, e)
	}
	m.Episodes = kept
	return changes
}

// admit begins the episodes of new findings, and gives the findings that have one.
func admit(m *alertstore.Memory, s sighting) (admitted []finding) {
	has := func(key string) bool {
		return slices.ContainsFunc(m.Episodes, func(e alertstore.Episode) bool { return e.Key == key })
	}
	others := finding{Key: othersKey, Page: "/"}
	for _, f := range s.found {
		if !has(f.Key) && len(m.Episodes) < mostEpisodes {
			m.Episodes = append(m.Episodes, beginEpisode(f, s.now))
		}
		if has(f.Key) {
			admitted = append(admitted, f)
		} else {
			others.Count++
		}
	}
	if others.Count == 0 {
		return admitted
	}
	if !has(othersKey) {
		m.Episodes = append(m.Episodes, beginEpisode(others, s.now))
	}
	return append(admitted, others)
}

// observe records that an episode goes on, and says whether now is the time to tell of it.
func observe(e *alertstore.Episode, f finding, now time.Time, settle time.Duration) (tell bool) {
	e.Finding, e.Gone = f, time.Time{}
	if f.Count > e.Peak {
		e.Peak, e.Grew = f.Count, now
	}
	ripe := now.Sub(e.Grew) >= settle || now.Sub(e.Since)/longestGathering >= settle || !f.SkippedAt.IsZero()
	tell = ripe && !e.Told
	e.Told = e.Told || ripe
	return tell
}

func noteSkip(m *alertstore.Memory, f finding) {
	if f.SkippedAt.IsZero() {
		return
	}
	if m.Skips == nil {
		m.Skips = map[string]time.Time{}
	}
	m.Skips[f.Subject] = f.SkippedAt
}
