package testkit

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A Usage is the work that a server has done since it started.
type Usage struct {
	Statements, Commits   int
	RowsRead, RowsWritten int
	CPU                   time.Duration
}

// Plus adds another usage so many times.
func (u Usage) Plus(times int, other Usage) Usage {
	return Usage{
		u.Statements + times*other.Statements, u.Commits + times*other.Commits,
		u.RowsRead + times*other.RowsRead, u.RowsWritten + times*other.RowsWritten,
		u.CPU + time.Duration(times)*other.CPU,
	}
}

// Usage gives the server's own counts. Only Oracle's MySQL counts rows.
func (s *Server) Usage(t testing.TB) Usage {
	t.Helper()
	pool := Connect(t, s.nodes[0].root())
	defer pool.Close()
	rows, err := Rows(pool, "SHOW GLOBAL STATUS")
	Check(t, err)
	status := map[string]int{}
	for _, row := range rows {
		status[row[0]], _ = strconv.Atoi(row[1]) // those that are used are numbers
	}
	return Usage{
		Statements:  status["Questions"],
		Commits:     status["Com_commit"],
		RowsRead:    status["Innodb_rows_read"],
		RowsWritten: status["Innodb_rows_inserted"] + status["Innodb_rows_updated"] + status["Innodb_rows_deleted"],
		CPU:         CPUOf(t, s.nodes[0].child().process.Pid),
	}
}

// Usage gives the time of a vttablet or a vtgate, and the statements that a vtgate was sent.
func (d *Daemon) Usage(t testing.TB) Usage {
	t.Helper()
	response, err := http.Get("http://" + loopback(d.secondPort) + "/debug/vars")
	Check(t, err)
	defer response.Body.Close()
	var vars struct {
		MysqlServerTimings struct {
			Histograms struct{ Query struct{ Count int } }
		}
	}
	Check(t, json.NewDecoder(response.Body).Decode(&vars))
	return Usage{Statements: vars.MysqlServerTimings.Histograms.Query.Count, CPU: CPUOf(t, d.daemon.process.Pid)}
}

// CPUOf gives the processor time that a process has used.
func CPUOf(t testing.TB, pid int) time.Duration {
	t.Helper()
	const tick, userField = 10 * time.Millisecond, 11
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	Check(t, err)
	_, afterName, _ := strings.Cut(string(stat), ") ")
	var user, system int64
	Check(t, ErrorOf(fmt.Sscan(strings.Join(strings.Fields(afterName)[userField:], " "), &user, &system)))
	return time.Duration(user+system) * tick
}
