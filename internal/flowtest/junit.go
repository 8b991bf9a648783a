package flowtest

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"strings"
)

type junitTotals struct {
	Tests    int     `xml:"tests,attr"`
	Failures int     `xml:"failures,attr"`
	Errors   int     `xml:"errors,attr"`
	Time     seconds `xml:"time,attr"`
}

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	junitTotals
	Suites []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitTotals
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string      `xml:"name,attr"`
	Class   string      `xml:"classname,attr"`
	File    string      `xml:"file,attr"`
	Time    seconds     `xml:"time,attr"`
	Failure *junitFault `xml:"failure"`
	Error   *junitFault `xml:"error"`
	Output  string      `xml:"system-out,omitempty"`
}

type junitFault struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

type seconds float64

func (s seconds) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%.3f", s), nil }

func (t *junitTotals) add(c junitCase) {
	t.Tests, t.Time = t.Tests+1, t.Time+c.Time
	if c.Failure != nil {
		t.Failures++
	}
	if c.Error != nil {
		t.Errors++
	}
}

// JUnit writes results in the XML that CI servers read, with one suite for each
// file. A file that does not compile is an error, and not a failure.
func JUnit(results []Result) ([]byte, error) {
	var report junitReport
	var suite *junitSuite
	for _, r := range results {
		if suite == nil || suite.Name != r.File {
			suite = &junitSuite{Name: r.File}
			report.Suites = append(report.Suites, suite)
		}
		c := junitCase{Name: cmp.Or(r.Name, "(compile)"), Class: strings.TrimSuffix(r.File, ".spl"), File: r.File, Time: seconds(r.Seconds), Output: r.Output}
		fault := &junitFault{Message: r.Message, Text: strings.Join(append([]string{r.Message}, r.Notes...), "\n")}
		if r.Name == "" {
			c.Error = fault
		} else if !r.Passed {
			c.Failure = fault
		}
		suite.Cases = append(suite.Cases, c)
		suite.add(c)
		report.add(c)
	}
	text, err := xml.MarshalIndent(report, "", "  ")
	return fmt.Appendf(nil, "%s%s\n", xml.Header, text), err
}
