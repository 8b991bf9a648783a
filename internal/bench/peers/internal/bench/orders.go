package bench

import (
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// An order passes its input through the service three times, adds a message from outside,
// and passes the sum through the service once more. The service adds 1 each time.
const (
	CallsBeforeMessage = 3
	callsOfAnOrder     = CallsBeforeMessage + 1
)

var arrivals = flag.Float64("rate", 0, "orders a second that W8 starts")

// A Client is an application, which talks to an engine in another program. Any error ends the run.
type Client interface {
	Start(id string, input int)
	Signal(id string, value int)
	Result(id string) int // waits for the order's end
}

// A Site is what the programs of one run share.
type Site struct {
	Store   string // how to reach the database or the server
	Service string // the service's URL
	Jobs    bool   // the calls are made by a worker, in a program of its own
}

// RunOrders measures the selected ones of W6 to W8. open starts the engine on an empty store.
func RunOrders(engine, store string, open func(Site) (c Client, stop func())) {
	for _, name := range []string{"W6", "W7", "W8"} {
		if !Wanted(name) || name == "W8" && *only == "" {
			continue
		}
		watchdog := time.AfterFunc(deadline, func() { log.Fatalf("%s: unfinished after %v", name, deadline) })
		n := N(1000)
		if name == "W8" {
			n = N(5000)
		}
		s := newService(n + 1)
		c, stop := open(Site{Service: s.URL, Jobs: name == "W7"})
		s.order(c, n) // shows that every program is up
		if name == "W8" {
			ReportTimes(engine, store, name, s.latencies(c, n))
		} else {
			Report(engine, store, name, n, s.throughput(c, n), "workflows/s")
		}
		stop()
		s.Close()
		watchdog.Stop()
	}
}

// A service is what the orders call. It runs in the client's program.
type service struct {
	*httptest.Server
	calls []atomic.Int32  // by order
	due   []chan struct{} // closed once an order has made the calls that come before its message
}

// A Call is the body of a request to the service, and of its reply.
type Call struct {
	Order int `json:"order"`
	Value int `json:"value"`
}

func newService(orders int) *service {
	s := &service{calls: make([]atomic.Int32, orders), due: make([]chan struct{}, orders)}
	for i := range s.due {
		s.due[i] = make(chan struct{})
	}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var call Call
		Check(json.NewDecoder(r.Body).Decode(&call))
		if s.calls[call.Order].Add(1) == CallsBeforeMessage {
			close(s.due[call.Order])
		}
		call.Value++
		Check(json.NewEncoder(w).Encode(call))
	}))
	return s
}

// HTTP keeps as many connections open as its callers need.
var HTTP = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1024}}

// Ask makes one call to the service, as a step of an order.
func (s Site) Ask(call Call) (reply Call, err error) {
	response, err := HTTP.Post(s.Service, "application/json", bytes.NewReader(Must(json.Marshal(call))))
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return reply, err
	}
	return reply, json.Unmarshal(body, &reply)
}

func (s *service) signal(c Client, id string, i int) {
	<-s.due[i]
	c.Signal(id, i)
}

func (s *service) verify(c Client, id string, i int) {
	Verify("order "+id, c.Result(id), 2*i+callsOfAnOrder)
	Verify("calls of order "+id, int(s.calls[i].Load()), callsOfAnOrder)
}

// order sees one order through.
func (s *service) order(c Client, i int) {
	id := strconv.Itoa(i)
	c.Start(id, i)
	s.signal(c, id, i)
	s.verify(c, id, i)
}

func (s *service) throughput(c Client, n int) float64 {
	start := time.Now()
	each(n, c.Start)
	each(n, func(id string, i int) { s.signal(c, id, i) })
	each(n, func(id string, i int) { s.verify(c, id, i) })
	return float64(n) / time.Since(start).Seconds()
}

// latencies starts orders at a fixed rate, and times each from when it was due to start.
func (s *service) latencies(c Client, n int) []float64 {
	if *arrivals <= 0 {
		log.Fatal("W8 needs -rate: give half of the best peer's W6")
	}
	ms, first := make([]float64, n), time.Now()
	var orders sync.WaitGroup
	for i := range n {
		due := first.Add(time.Duration(float64(i) / *arrivals * float64(time.Second)))
		time.Sleep(time.Until(due))
		orders.Go(func() {
			s.order(c, i)
			ms[i] = Millis(due)
		})
	}
	orders.Wait()
	return ms
}
