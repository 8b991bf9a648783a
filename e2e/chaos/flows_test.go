package chaos

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"github.com/bose-workflow/bose/connectors"
	"github.com/bose-workflow/bose/e2e/chaos/check"
)

const accounts = 40

func accountName(i int) string { return fmt.Sprint("account", i) }

var rooms = []struct {
	name  string
	slots int
}{{"cell0", 1}, {"cell1", 1}, {"cell2", 1}, {"cell3", 1}, {"cell4", 1}, {"cell5", 1}, {"hall0", 3}, {"hall1", 3}}

// A job is the data of a start of flow.spl.
type job struct {
	Flow    string `json:"flow"`
	Token   string `json:"token"`
	By      string `json:"by,omitempty"`
	Source  string `json:"source,omitempty"`
	Target  string `json:"target,omitempty"`
	Amount  int    `json:"amount,omitempty"`
	Room    string `json:"room,omitempty"`
	Slots   int    `json:"slots,omitempty"`
	Child   string `json:"child,omitempty"`
	Letters int    `json:"letters,omitempty"`
	Sharded bool   `json:"sharded"`
}

func (j job) String() string {
	text, _ := json.Marshal(j) // it holds only texts and numbers
	return string(text)
}

// flows gives each flow's share of the processes, and the caller's side of it.
var flows = []struct {
	name  string
	share int
	drive func(*caller)
}{
	{"inbox", 6, (*caller).inbox},
	{"transfer", 5, (*caller).transfer},
	{"visit", 4, (*caller).visit},
	{"launch", 2, (*caller).launch},
	{"work", 4, func(c *caller) { c.start(job{By: pick(c.random, "sato", "suzuki", "tanaka")}, "") }},
	{"race", 3, (*caller).race},
	{"slow", 1, (*caller).slow},
	{"timer", 2, func(c *caller) { c.start(job{}, "") }},
	{"approve", 1, (*caller).approve},
	{"parent", 1, (*caller).parent},
	{"laps", 2, (*caller).laps},
	{"hooked", 2, (*caller).hooked},
}

// A caller is the application behind one process.
type caller struct {
	*load
	number int
	random *rand.Rand
	flow   string
	id     string
	client *connectors.Client
}

func (c *caller) run() {
	shares := 0
	for _, f := range flows {
		shares += f.share
	}
	place := c.number % shares
	for _, f := range flows {
		if place -= f.share; place < 0 {
			c.flow, c.id, c.client = f.name, fmt.Sprint(f.name, c.number), pick(c.random, c.clients...)
			if c.number%7 == 0 { // which meets every flow in turn
				random := rand.New(rand.NewPCG(c.random.Uint64(), 0))
				c.callers.Go(func() { c.interrupt(random) })
			}
			f.drive(c)
			return
		}
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// call names a trigger, and gives its token as JSON.
func (c *caller) call(kind check.Kind, name string) (call check.Call, data string) {
	token := c.id + "/" + name
	return check.Call{Process: c.id, Kind: kind, Token: token}, strconv.Quote(token)
}

func (c *caller) start(j job, lock string) bool {
	j.Flow, j.Token, j.Sharded = c.flow, c.id, c.cluster != nil
	return c.insist(check.Call{Process: c.id, Kind: check.Start, Token: c.id}, func() error {
		_, err := c.client.Start(c.ctx, "flow.spl", c.id, connectors.Trigger{Lock: lock, Data: j.String(), Key: c.id})
		return err
	})
}

func (c *caller) inbox() {
	if !c.start(job{}, "") {
		return
	}
	for i := range 1 + c.random.IntN(5) {
		kind, inserted := pick(c.random, check.Continue, check.Message, check.Request), c.random.IntN(4) == 0
		call, data := c.call(kind, strconv.Itoa(i))
		c.once(call, func() (err error) {
			switch {
			case kind == check.Message:
				return c.client.Send(c.ctx, c.id, "letter", connectors.Trigger{Data: data})
			case kind == check.Request:
				_, err = c.client.Request(c.ctx, c.id, connectors.Trigger{Code: `tell("got " ~ ` + data + ");"})
				return err
			case inserted:
				return c.insertContinue(data)
			}
			return c.client.Continue(c.ctx, c.id, "sleeper", connectors.Trigger{Data: data})
		})
		c.pause(upTo(c.random, 200*time.Millisecond))
	}
	call, data := c.call(check.Message, "stop")
	c.insist(call, func() error { return c.client.Send(c.ctx, c.id, "stop", connectors.Trigger{Data: data, Key: "stop"}) })
}

// insertContinue uses the queue's public interface.
func (c *caller) insertContinue(data string) error {
	_, err := c.sql.Exec("INSERT INTO bose_event (kind, process_id, subprocess_id, data) VALUES ('continue', ?, 'sleeper', ?)", c.id, data)
	if err != nil {
		return errors.Join(errUnknown, err)
	}
	return nil
}

func (c *caller) transfer() {
	source := c.random.IntN(accounts)
	target := (source + 1 + c.random.IntN(accounts-1)) % accounts
	c.start(job{Source: accountName(source), Target: accountName(target), Amount: 1 + c.random.IntN(10000)}, "")
}

func (c *caller) visit() {
	room := pick(c.random, rooms...)
	j, lock := job{Room: room.name, Slots: room.slots, By: "flow_lock"}, ""
	if room.slots == 1 {
		j.By = pick(c.random, "flow_lock", "flow_create_lock", "trigger")
	}
	if j.By == "trigger" {
		lock = room.name
	}
	c.start(j, lock)
}

func (c *caller) launch() {
	c.start(job{By: pick(c.random, "flow_run", "flow_run", "queue", "queue", "flow_call_with_return", "flow_call")}, "")
}

func (c *caller) slow() {
	if call, data := c.call(check.Continue, "wake"); c.start(job{}, "") {
		c.insist(call, func() error {
			return c.client.Continue(c.ctx, c.id, "main", connectors.Trigger{Data: data, Key: "wake"})
		})
	}
}

// race sends a message, and a cancel to every other process, around the time of its timeout.
func (c *caller) race() {
	if !c.start(job{Amount: 1 + c.random.IntN(10000)}, "") {
		return
	}
	var both sync.WaitGroup
	defer both.Wait()
	after := func(delay time.Duration, call check.Call, send func() error) {
		call.Racing = true
		both.Go(func() {
			c.pause(delay)
			c.once(call, send)
		})
	}
	message, data := c.call(check.Message, "paid")
	after(upTo(c.random, 1500*time.Millisecond), message, func() error { return c.client.Send(c.ctx, c.id, "paid", connectors.Trigger{Data: data}) })
	if cancel, _ := c.call(check.Cancel, "cancel"); c.random.IntN(2) == 0 {
		after(upTo(c.random, 1500*time.Millisecond), cancel, func() error { return c.bose(c.number, "cancel", c.id) })
	}
}

// approve has two people answer a task at once, until it is closed.
func (c *caller) approve() {
	if !c.start(job{}, "") {
		return
	}
	for round := 0; c.pause(500 * time.Millisecond); round++ {
		switch c.ask("SELECT CASE state WHEN 'open' THEN 1 ELSE 0 END FROM bose_task WHERE task_id = ?", c.id) {
		case 0:
			return
		case 1:
			var both sync.WaitGroup
			for i, choice := range []string{"yes", "no"} {
				call, _ := c.call(check.Answer, fmt.Sprint(choice, round))
				both.Go(func() {
					c.once(call, func() error { return c.bose(c.number+i, "task", "answer", c.id, choice, "--by", call.Token) })
				})
			}
			both.Wait()
		}
	}
}

// parent records the triggers that the script sends to its child, as if it had sent them itself.
func (c *caller) parent() {
	j := job{Child: "child-of-" + c.id, Letters: 1 + c.random.IntN(3)}
	if c.cluster != nil { // there each is a letter between shards
		j.Letters *= 8
	}
	if !c.start(j, "") {
		return
	}
	sent := func(kind check.Kind, token string) {
		c.record(check.Call{Process: j.Child, Kind: kind, Token: token, Reply: check.Accepted})
	}
	sent(check.Start, j.Child)
	for i := range j.Letters {
		sent(check.Message, fmt.Sprint(j.Child, "/", i))
	}
	sent(check.Message, j.Child+"/stop")
}
