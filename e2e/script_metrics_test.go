package e2e

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bose-workflow/bose/internal/testkit"
)

func TestMetricsCountByScriptAndFeedThePrometheusRules(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		s.Compile("bad.spl", refusing)
		s.Compile("good.spl", "function main() { flow_sleep(); }")
		s.Compile("job.spl", `function main() { flow_job("print", 1); }`)
		for _, start := range []string{"bad b", "good g1", "good g2", "job j"} {
			s.OK("process_start", strings.Fields(start)...)
		}
		s.execSQL("UPDATE bose_process SET created_at = " + longAgo + " WHERE process_id = 'g1'")
		s.OK("bose", "continue", "g1", "main")
		address := regexp.MustCompile(`metrics=(\S+)`).FindStringSubmatch(s.Dispatcher("--metrics", "127.0.0.1:0").Stderr.String())[1]
		var scraped string
		s.Until("the metrics count by script", func() bool {
			reply, err := http.Get(address)
			s.Check(err)
			defer reply.Body.Close()
			body, err := io.ReadAll(reply.Body)
			s.Check(err)
			scraped = string(body)
			return !slices.ContainsFunc([]string{
				`starts_total{script="good.spl"} 2`, `starts_total{script="job.spl"} 1`, `ends_total{script="good.spl",status="done"} 1`,
				`incidents_total{script="bad.spl"} 1`, `incidents{script="bad.spl"} 1`, `incidents{script="good.spl"} 0`,
				`duration_seconds_count{script="good.spl"} 1`, `duration_seconds_bucket{script="good.spl",le="86400"} 0`,
				`processes{script="good.spl",status="sleeping"} 1`, `queue_depth{script="good.spl"} 0`,
			}, func(line string) bool { return !strings.Contains(scraped, "\nbose_script_"+line+"\n") })
		})
		rules, err := os.ReadFile("../env/prometheus-rules.yml")
		s.Check(err)
		for _, name := range regexp.MustCompile(`bose_\w+`).FindAllString(string(rules), -1) {
			if !regexp.MustCompile(`(?m)^` + name + `[{ ]`).MatchString(scraped) {
				t.Errorf("a rule uses %s, which is no metric", name)
			}
		}
	})
}

func TestPromtoolAcceptsTheRulesAndTheyFire(t *testing.T) {
	t.Parallel()
	promtool, err := exec.LookPath("promtool")
	if err != nil {
		testkit.Missing(t, "promtool")
	}
	for _, args := range [][]string{{"check", "rules", "../env/prometheus-rules.yml"}, {"test", "rules", "testdata/prometheus-rules-test.yml"}} {
		if output, err := exec.Command(promtool, args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args[0], err, output)
		}
	}
}
