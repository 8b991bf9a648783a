package views

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/ages"
	"github.com/bose-workflow/bose/internal/store/caller"
	"github.com/bose-workflow/bose/internal/store/dialect"
	"github.com/bose-workflow/bose/internal/store/queue"
	"github.com/bose-workflow/bose/internal/terms"
	"github.com/bose-workflow/bose/internal/waits"
)

// A ProcessFilter picks processes.
type ProcessFilter struct {
	Status model.Status // "" is any live one
	Ended  bool         // with no Status, ended ones too
	Script string
	Cause  string // a part of the cause of an open incident
	Paused *bool
	Before model.Position // only older ones than this, unless it is zero
	Search Search
	Narrowing
}

// A Narrowing holds the parts of a filter that every layer passes on as they are. Each that is given must hold.
type Narrowing struct {
	Tags         []model.Tag // their values in any letter case
	Since, Until time.Time   // it was created at or after the one, and before the other
	Schedule     string      // which started it
	Group        string      // of an open incident; see model.GroupOfCause
	WaitsAt      model.Line
	FailedAt     model.Line
	Among        []string // ids
}

// IsZero says that it narrows nothing.
func (n Narrowing) IsZero() bool {
	return len(n.Tags)+len(n.Among) == 0 && n.Since.IsZero() && n.Until.IsZero() && n.Schedule == "" && n.WaitsAt.IsZero() && !n.OfIncidents()
}

// OfIncidents says that it picks processes by their incidents.
func (n Narrowing) OfIncidents() bool { return n.Group != "" || !n.FailedAt.IsZero() }

// A Search finds a text, in any letter case: as a part of an id, or as the whole of a tag's value or of a value in a start's data.
type Search struct {
	Text string
	// InData lets it look in start data, of the scripts in DataScope.
	InData    bool
	DataScope model.Scope
	// NewestIDs limits the search for a part of an id, which no index serves, to the SearchedIDs newest processes.
	NewestIDs bool
}

// SearchedIDs is how many processes of each shard Search.NewestIDs stands for.
const SearchedIDs = 10_000

// newestFloor gives the key above which the SearchedIDs newest processes are, or 0 if there are no more than those.
func newestFloor(q *store.Query) (key int64) {
	q.First("SELECT process_key FROM bose_process /*+ BY KEY */ ORDER BY process_key DESC LIMIT 1 OFFSET ?", SearchedIDs).Scan(&key)
	return key
}

// HasOlderIDs says whether Search.NewestIDs leaves out any process.
func HasOlderIDs(ctx context.Context, s *store.Store) (bool, error) {
	floors, err := store.Gather(ctx, s, func(q *store.Query) []int64 { return []int64{newestFloor(q)} })
	return slices.ContainsFunc(floors, func(key int64) bool { return key != 0 }), err
}

// A clause is a condition with its arguments.
type clause struct {
	sql  string
	args []any
}

func where(sql string, args ...any) clause { return clause{sql, args} }

func (c clause) and(other clause) clause {
	if other.sql == "" {
		return c
	}
	return clause{c.sql + " AND " + other.sql, slices.Concat(c.args, other.args)}
}

func oneOf[T ~string](column string, values []T) clause {
	c := where(column + " IN (" + dialect.Placeholders(len(values)) + ")")
	for _, v := range values {
		c.args = append(c.args, string(v))
	}
	return c
}

// A source is a way to some processes p through one index.
type source struct {
	from  string
	key   string // the column of their keys by which that index is ordered, if it is
	where clause
}

const processKey = "p.process_key"

func byIndex(name string, c clause) source {
	return source{"bose_process p /*+ INDEX " + name + " */", processKey, c}
}

// byFact reaches the processes that have a fact f. One may come more than once.
func byFact(c clause) source {
	return source{"bose_fact f /*+ INDEX bose_fact_term */ CROSS JOIN bose_process p ON p.process_key = f.process_key", "f.process_key", c}
}

func hasFact(c clause) clause {
	return where("EXISTS (SELECT 1 FROM bose_fact f /*+ BY KEY */ WHERE f.process_key = p.process_key AND "+c.sql+")", c.args...)
}

func hasIncident(c clause) clause {
	return where("EXISTS (SELECT 1 FROM bose_event e /*+ INDEX bose_event_process */ WHERE e.process_key = p.process_key AND "+queue.WithIncident+" AND "+c.sql+")", c.args...)
}

// few is how many processes are quick to read in any order, and then to sort.
const few = 2000

// isNarrow says whether a source gives few processes. It reads no more than those.
func (s source) isNarrow(q *store.Query) bool {
	return !q.Exists("SELECT 1 FROM "+s.from+" WHERE "+s.where.sql+" LIMIT 1 OFFSET ?", slices.Concat(s.where.args, []any{few})...)
}

// statuses gives the values of the status column to look at.
func (f ProcessFilter) statuses() []model.Status {
	switch {
	case f.Status == model.Running:
		return []model.Status{model.Pending, model.Sleeping}
	case f.Status != "":
		return []model.Status{f.Status}
	case f.Cause != "" || f.OfIncidents():
		return []model.Status{model.Errored}
	case !f.WaitsAt.IsZero():
		return []model.Status{model.Sleeping, model.Errored}
	case !f.Ended:
		return []model.Status{model.Pending, model.Sleeping, model.Errored}
	}
	return []model.Status{model.Pending, model.Sleeping, model.Errored, model.Done, model.Cancelled}
}

// byStatus gives a source for each status, so that a page costs the same however many processes have other statuses.
func (f ProcessFilter) byStatus(q *store.Query) (sources []source) {
	index := "bose_process_status"
	if q.Store.Sharded() {
		index = "bose_process_age"
	}
	for _, status := range f.statuses() {
		sources = append(sources, byIndex(index, where("p.status = ?", string(status))))
	}
	return sources
}

// facts gives a condition on f for each fact that a process must have.
func (f ProcessFilter) facts() (facts []clause) {
	for _, tag := range f.Tags {
		facts = append(facts, where("f.term = ? AND f.kind = 'T' AND f.name = ?", terms.Fold(tag.Value), tag.Name))
	}
	if f.Schedule != "" {
		facts = append(facts, where("f.term = ? AND f.kind = 'S'", f.Schedule))
	}
	return facts
}

func (f ProcessFilter) period() clause {
	c := where("1 = 1")
	if !f.Since.IsZero() {
		c = c.and(where("p.created_at >= ?", f.Since))
	}
	if !f.Until.IsZero() {
		c = c.and(where("p.created_at < ?", f.Until))
	}
	return c
}

// conditions gives all that the filter asks of a process p, but for its search and its position.
func (f ProcessFilter) conditions(q *store.Query) clause {
	c := f.period().and(oneOf("p.status", f.statuses()))
	switch f.Status {
	case model.Running:
		c = c.and(where(claimed, q.Clock().Real()))
	case model.Pending, model.Sleeping:
		c = c.and(where("NOT "+claimed, q.Clock().Real()))
	default:
	}
	if f.Script != "" {
		c = c.and(where("p.script = ?", f.Script))
	}
	if f.Paused != nil {
		c = c.and(where("(p.paused = 1) = ?", *f.Paused))
	}
	if len(f.Among) > 0 {
		c = c.and(oneOf("p.process_id", f.Among))
	}
	if !f.WaitsAt.IsZero() {
		c = c.and(waitingAt(f.WaitsAt))
	}
	for _, fact := range f.facts() {
		c = c.and(hasFact(fact))
	}
	return c.and(f.ofIncident())
}

// ofIncident gives what the filter asks of one of a process's incidents.
func (f ProcessFilter) ofIncident() clause {
	if f.Cause == "" && !f.OfIncidents() {
		return clause{}
	}
	c := where("1 = 1")
	if f.Cause != "" {
		c = c.and(where("INSTR(e.cause, ?) > 0", f.Cause))
	}
	if f.Group != "" {
		c = c.and(where("e.cause_group = ?", f.Group))
	}
	if !f.FailedAt.IsZero() {
		c = c.and(failedAt(f.FailedAt))
	}
	return hasIncident(c)
}

// failedAt holds for an incident e whose cause starts with a line, as model.SplitCause reads it.
func failedAt(line model.Line) clause {
	starts := func(format string, args ...any) clause {
		prefix := fmt.Sprintf("%s:%d", line.File, line.Number) + fmt.Sprintf(format, args...)
		return where(fmt.Sprintf("SUBSTR(e.cause, 1, %d) = ?", utf8.RuneCountInString(prefix)), prefix)
	}
	own, old := starts(": "), starts(" (version ")
	if line.Version != 0 {
		own, old = own.and(where("e.failed_version = ?", line.Version)), starts(" (version %d): ", line.Version)
	}
	return where("("+own.sql+" OR "+old.sql+")", slices.Concat(own.args, old.args)...)
}

// quickest chooses the indexes by which to find the filter's processes that also have some facts. Any choice gives the same
// processes. One that has few rows comes first, and else one that is in the order of the list, so that a page can stop early.
func (f ProcessFilter) quickest(q *store.Query, facts ...clause) []source {
	if len(f.Among) > 0 {
		return []source{byIndex("bose_process_id", oneOf("p.process_id", f.Among))}
	}
	facts = append(facts, f.facts()...)
	var others []source
	for _, fact := range facts {
		others = append(others, byFact(fact))
	}
	if f.Paused != nil && *f.Paused {
		others = append(others, byIndex("bose_process_paused", where("p.paused = 1")))
	}
	for _, s := range others {
		if s.isNarrow(q) {
			return []source{s}
		}
	}
	statuses := f.byStatus(q)
	if len(facts) == 0 || q.Store.Sharded() || !slices.ContainsFunc(statuses, func(s source) bool { return !s.isNarrow(q) }) {
		return statuses
	}
	return others[:1]
}

// sources gives the ways to all the filter's processes. No process comes by two of them.
func (f ProcessFilter) sources(q *store.Query) (all []source) {
	conditions := f.conditions(q)
	add := func(c clause, sources ...source) {
		for _, s := range sources {
			s.where = s.where.and(conditions).and(c)
			all = append(all, s)
		}
	}
	text := strings.ToValidUTF8(strings.TrimSpace(f.Search.Text), "\uFFFD")
	if text == "" {
		add(clause{}, f.quickest(q)...)
		return all
	}
	term, folded := f.Search.term(q), terms.Fold(text)
	found := hasFact(term)
	notFound := where("NOT "+found.sql, found.args...)
	add(found, f.quickest(q, term)...)
	inID := where("(INSTR(LOWER(p.process_id), ?) > 0 OR INSTR(p.process_id, ?) > 0)", folded, text).and(notFound)
	if !f.Search.NewestIDs {
		add(inID, f.quickest(q)...)
		return all
	}
	floor := newestFloor(q)
	add(inID, source{"bose_process p /*+ BY KEY */", processKey, where("p.process_key > ?", floor)})
	wholeID := oneOf("p.process_id", []string{text, folded, strings.ToUpper(folded)})
	add(notFound.and(where("p.process_key <= ?", floor)), byIndex("bose_process_id", wholeID))
	return all
}

// term holds for a fact f of a process p that has the text, and that may be searched.
func (s Search) term(q *store.Query) clause {
	c := where("f.term = ?", terms.Fold(s.Text))
	if !s.InData {
		return c.and(where("f.kind = 'T'"))
	}
	inScope, args := caller.InScope(q.Store.Dialect, "p.script", s.DataScope)
	return c.and(where("(f.kind = 'T' OR f.kind <> 'S' "+inScope+")", args...))
}

// keys gives a SELECT of the keys of a source's processes that lie between two positions, with what orders them.
func (s source) keys(q *store.Query, after, before model.Position) (statement string, args []any, age ages.Age) {
	age = ages.By(q.Store, s.key, "p.created_at")
	c := s.where
	for _, bound := range []struct {
		side     string
		position model.Position
	}{{">", after}, {"<", before}} {
		if !bound.position.IsZero() {
			condition, more := age.Beyond(bound.side, bound.position)
			c = c.and(where(condition, more...))
		}
	}
	columns := s.key
	if s.key != processKey {
		columns = "DISTINCT " + columns
	}
	if q.Store.Sharded() {
		columns += ", p.created_at"
	}
	return "SELECT " + columns + " FROM " + s.from + " WHERE " + c.sql + " /*+ SCOPE p.script */", slices.Clone(c.args), age
}

// page gives what follows FROM in a statement that reads, in an order, the first processes p that are newer than after.
// It is one statement, so that a process is seen once while its status changes.
func (f ProcessFilter) page(q *store.Query, after model.Position, direction string, limit int) (from string, args []any) {
	var pages []string
	for _, s := range f.sources(q) {
		keys, itsArgs, age := s.keys(q, after, f.Before)
		pages = append(pages, "SELECT process_key FROM ("+keys+" ORDER BY "+age.Order(direction)+" LIMIT ?) part")
		args = append(append(args, itsArgs...), limit)
	}
	return "(" + strings.Join(pages, " UNION ALL ") + ") found CROSS JOIN bose_process p ON p.process_key = found.process_key" +
		" ORDER BY " + ages.By(q.Store, "found.process_key", "p.created_at").Order(direction) + " LIMIT ?", append(args, limit)
}

// waitingAt finds a line in the processes of the script whose own file it is in, and in those that include the file.
func waitingAt(line model.Line) clause {
	end := "\n"
	if line.Version == 0 {
		end = "@"
	}
	return where("(INSTR(p.waits_at, ?) > 0 OR p.script = ? AND INSTR(p.waits_at, ?) > 0)",
		"\n"+waits.EncodeLine("", line)+end, line.File, "\n"+waits.EncodeLine(line.File, line)+end)
}
