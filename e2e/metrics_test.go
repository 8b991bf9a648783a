package e2e

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
)

func TestADispatcherServesItsMetrics(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.Compile("bad.spl", "function main() { no_such_function(); }")
		ready := s.Dispatcher("--metrics", "127.0.0.1:0").Stderr.String()
		address := regexp.MustCompile(`metrics=http://(\S+)/metrics`).FindStringSubmatch(ready)
		if address == nil {
			t.Fatalf("the dispatcher does not say where: %s", ready)
		}
		s.OK("bose", "start", "bad")
		s.Until("the metrics show the incident", func() bool {
			reply, err := http.Get("http://" + address[1] + "/metrics")
			s.Check(err)
			defer reply.Body.Close()
			body, err := io.ReadAll(reply.Body)
			s.Check(err)
			shows := func(line string) bool { return strings.Contains(string(body), "\n"+line+"\n") }
			return shows("bose_incidents_total 1") && shows("bose_incidents 1") && shows("bose_turns_total 1") && shows("bose_dispatchers 1")
		})
		if second := s.Start("dispatcher", "--metrics", address[1]); second.Wait() != 1 || !strings.Contains(second.Stderr.String(), "--metrics") {
			t.Errorf("with its address in use, a dispatcher says: %s", &second.Stderr)
		}
	})
}
