// Command bose measures BOSE on the workloads that have a client in another program.
// The client speaks the HTTP API to bose serve --dispatch, which has its default settings.
package main

import (
	"bufio"
	"bytes"
	_ "embed"
	"encoding/json"
	"flag"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
	_ "github.com/jackc/pgx/v5/stdlib"

	"peers/internal/bench"
)

//go:embed order.spl
var script []byte

var (
	program = flag.String("program", "bose", "the bose program")
	worker  = flag.String("worker", "orderworker", "the program that does the jobs of W7")
	dsn     = flag.String("postgres", "", "key=value DSN of a PostgreSQL server on a socket (default: use SQLite)")
)

// An installation is a home folder and its store.
type installation struct{ home, db string }

func (in installation) command(args ...string) *exec.Cmd {
	cmd := exec.Command(*program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = in.home, append(os.Environ(), "BOSE_HOME="+in.home, "BOSE_DB="+in.db), os.Stderr
	return cmd
}

func (in installation) run(args ...string) string {
	cmd := in.command(args...)
	cmd.Stderr = nil // it has advice for people
	output, err := cmd.Output()
	if failure, failed := err.(*exec.ExitError); failed {
		log.Fatalf("bose %s: %s", args[0], failure.Stderr)
	}
	return strings.TrimSpace(string(bench.Must(output, err)))
}

var listening = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)

// serve starts the server and its dispatcher, and gives the server's URL.
func (in installation) serve() (url string, stop func()) {
	cmd := in.command("serve", "--dispatch", "--listen", "127.0.0.1:0")
	cmd.Stderr, cmd.SysProcAttr = nil, &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	lines := bufio.NewReader(bench.Must(cmd.StderrPipe()))
	bench.Check(cmd.Start())
	for url == "" {
		url = listening.FindString(bench.Must(lines.ReadString('\n')))
	}
	go io.Copy(os.Stderr, lines)
	return url, func() {
		bench.Check(cmd.Process.Signal(syscall.SIGTERM))
		bench.Check(cmd.Wait())
	}
}

// work starts the worker of the jobs.
func work(url, token, service string) (stop func()) {
	cmd := exec.Command(*worker, "-service", service)
	cmd.Env, cmd.Stderr = append(os.Environ(), "BOSE_URL="+url, "BOSE_API_TOKEN="+token), os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	bench.Check(cmd.Start())
	return func() {
		bench.Check(cmd.Process.Kill())
		_ = cmd.Wait() // it reports the kill
	}
}

func open(site bench.Site) (bench.Client, func()) {
	path, dropHome := bench.ScratchFile()
	in, dropStore := installation{home: filepath.Dir(path)}, func() {}
	if *dsn != "" {
		var own string
		own, dropStore = bench.ScratchPostgres(*dsn)
		db := bench.Must(pgconn.ParseConfig(own))
		in.db = "postgres://" + db.User + "@/" + db.Database + "?socket=" + db.Host
	}
	bench.Check(os.WriteFile(filepath.Join(in.home, "order.spl"), script, 0o600))
	in.run("init")
	in.run("compile", "order.spl")
	token := in.run("token", "add", "shop", "--role", "client")
	url, stop := in.serve()
	c := client{url: url + "/api/v1/processes", token: token, service: site.Service}
	stopWorker := func() {}
	if site.Jobs {
		c.service, stopWorker = "", work(url, in.run("token", "add", "worker", "--role", "worker"), site.Service)
	}
	return c, func() { stopWorker(); stop(); dropStore(); dropHome() }
}

type client struct{ url, token, service string }

func (c client) do(method, path string, body any) []byte {
	var sent io.Reader
	if body != nil {
		sent = bytes.NewReader(bench.Must(json.Marshal(body)))
	}
	request := bench.Must(http.NewRequest(method, c.url+path, sent))
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	response := bench.Must(bench.HTTP.Do(request))
	defer response.Body.Close()
	reply := bench.Must(io.ReadAll(response.Body))
	if response.StatusCode >= 300 {
		log.Fatalf("%s %s: %s: %s", method, path, response.Status, reply)
	}
	return reply
}

func (c client) Start(id string, input int) {
	c.do("POST", "", map[string]any{"script": "order", "id": id, "data": map[string]any{"order": input, "service": c.service}})
}

func (c client) Signal(id string, value int) {
	c.do("POST", "/"+id+"/messages/signal", map[string]int{"data": value})
}

func (c client) Result(id string) int {
	for {
		var process struct {
			Status string
			Result int
		}
		bench.Check(json.Unmarshal(c.do("GET", "/"+id+"?wait=60", nil), &process))
		switch process.Status {
		case "done":
			return process.Result
		case "error", "cancelled":
			log.Fatalf("order %s has the status %s", id, process.Status)
		}
	}
}

func main() {
	bench.Parse()
	*program = bench.Must(filepath.Abs(bench.Must(exec.LookPath(*program))))
	store := "sqlite"
	if *dsn != "" {
		store = "postgres"
	}
	bench.RunOrders("bose", store, open)
}
