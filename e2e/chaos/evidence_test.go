package chaos

import (
	"database/sql"
	"encoding/json"
	"strings"
	"time"

	"github.com/bose-workflow/bose/e2e/chaos/check"
	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
	"github.com/bose-workflow/bose/internal/store/history"
)

// history reads what a run has left. Only the logs, which are packed, are read with BOSE's own code.
func (s *site) history(calls []check.Call) *check.History {
	h := &check.History{Calls: calls, Period: period, Processes: map[string]*check.Process{}, Balances: map[string]int{}, Slots: map[string]int{}}
	s.readProcesses(h)
	var t check.Trigger
	var code, data string
	s.each("SELECT process_id, kind, ACTIVATE_FG, version, COALESCE(code, ''), COALESCE(data, ''), incident, COALESCE(cause, '') FROM bose_event",
		func() { t.Content = code + data; h.Left = append(h.Left, t) }, &t.Process, &t.Kind, &t.State, &t.Version, &code, &data, &t.Incident, &t.Cause)
	var name string
	s.each("SELECT lock_id FROM bose_grant", func() { h.Held = append(h.Held, name) }, &name)
	var e check.Entry
	s.each("SELECT process, step, account, amount FROM chaos_entry", func() { h.Entries = append(h.Entries, e) }, &e.Process, &e.Step, &e.Account, &e.Amount)
	if s.cluster == nil {
		var balance int
		s.each("SELECT account, balance FROM chaos_account", func() { h.Balances[name] = balance }, &name, &balance)
		var v check.Visit
		s.each("SELECT process, room, inside FROM chaos_visit", func() { h.Visits = append(h.Visits, v) }, &v.Process, &v.Room, &v.Inside)
	} else {
		s.readShards(h)
	}
	for _, room := range rooms {
		h.Slots[room.name] = room.slots
	}
	h.Launches = s.launches()
	return h
}

// launches reads what the programs of commands and jobs have recorded.
func (s *site) launches() (launches []check.Launch) {
	for line := range strings.Lines(s.Read("launches")) {
		words := append(strings.Fields(line), "", "", "")
		launches = append(launches, check.Launch{Process: words[0], Mark: words[1], Key: words[2]})
	}
	return launches
}

func (s *site) readProcesses(h *check.History) {
	keys := map[string]model.ProcessKey{}
	var key model.ProcessKey
	var id, status string
	var version int
	var result sql.NullString
	s.each("SELECT process_key, process_id, status, version, result FROM bose_process", func() {
		p := &check.Process{Status: status, Version: version}
		p.Scheduled, _ = time.Parse("tick-20060102T150405Z", id) // any other id gives zero
		if result.Valid {
			s.Check(json.Unmarshal([]byte(result.String), &p.Result))
		}
		keys[id], h.Processes[id] = key, p
	}, &key, &id, &status, &version, &result)

	logs, err := store.Open(s.T.Context(), config.New(s.Home, s.DB), store.Options{})
	s.Check(err)
	defer logs.Close()
	for id, p := range h.Processes {
		entries, _, err := history.Read(s.T.Context(), logs.At(id), keys[id], history.Cursor{})
		s.Check(err)
		var output strings.Builder
		for _, e := range entries {
			switch e.Kind {
			case model.Output:
				output.WriteString(e.Text)
			case model.Note:
				p.Notes = append(p.Notes, check.Note{Text: e.Text, After: strings.Count(output.String(), "\n")})
			}
		}
		p.Output = strings.FieldsFunc(output.String(), func(r rune) bool { return r == '\n' })
	}
}

// each scans every row into columns, and calls row.
func (s *site) each(query string, row func(), columns ...any) {
	s.T.Helper()
	rows, err := s.sql.Query(query)
	s.Check(err)
	defer rows.Close()
	for rows.Next() {
		s.Check(rows.Scan(columns...))
		row()
	}
	s.Check(rows.Err())
}
