package trace

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/bose-workflow/bose/internal/model"
)

// bose-draw reads only the labels, the classes and the edges' styles, as package picture
// describes. The other attributes are there for any other program that reads DOT.

var shapeAttributes = map[shape]string{
	shapeStart:    "shape=circle, margin=0",
	shapeEnd:      "shape=doublecircle, margin=0",
	shapeKilled:   "shape=Mcircle, margin=0",
	shapeAction:   `style="rounded,filled"`,
	shapePassage:  "shape=ellipse",
	shapeDecision: "shape=diamond",
	shapeFork:     "height=0.1, fillcolor=black, fontcolor=white",
	shapeJoin:     "height=0.1, fillcolor=black, fontcolor=white",
	shapeEvent:    "shape=invhouse",
	shapeTimer:    "shape=invhouse",
	shapeSend:     "shape=cds",
	shapeError:    "shape=octagon",
	shapeFold:     "shape=box3d",
}

var stateLooks = [...]struct{ class, badge, attributes string }{
	waiting: {" waiting", "WAITING", ", penwidth=3, fillcolor=gold, fontcolor=black"},
	failed:  {" failed", "FAILED", ", penwidth=3, fillcolor=firebrick, fontcolor=white"},
}

var arrowAttributes = [...]string{
	arrowFork:    "class=fork",
	arrowJoin:    "class=join",
	arrowPending: "class=join, style=dashed",
	arrowSignal:  "class=signal, style=dashed",
	arrowLater:   "class=later, style=invis",
}

func writeDOT(p Process, alerts []string, roots []*lane) []byte {
	var dot bytes.Buffer
	title := append([]string{
		oneLine(p.ID, model.MaxIDLength),
		string(p.Status),
		fmt.Sprintf("%s, version %d · times in %s", oneLine(p.Script, maxLabel), p.Version, zoneName(p)),
	}, alerts...)
	fmt.Fprintf(&dot, "digraph trace {\n\tlabel=%s;\n\tlabelloc=t;\n\tnewrank=true;\n", quote(title...))
	dot.WriteString("\tnode [shape=box, style=filled, fillcolor=white];\n")

	lanes := flatten(roots)
	ids := map[*step]int{}
	for i, l := range lanes {
		fmt.Fprintf(&dot, "\tsubgraph cluster_%d {\n\t\tlabel=%s;\n", i+1,
			quote(append([]string{oneLine(l.name, maxLabel)}, lines(oneLine(l.note, maxQuoted))...)...))
		times := clock{zone: p.Zone}
		for _, s := range l.steps {
			ids[s] = len(ids) + 1
			look := stateLooks[s.state]
			fmt.Fprintf(&dot, "\t\tn%d [class=\"%s%s\", label=%s, %s%s];\n",
				ids[s], s.shape, look.class, quote(labelLines(s, &times)...), shapeAttributes[s.shape], look.attributes)
		}
		dot.WriteString("\t}\n")
	}
	for _, a := range findArrows(lanes) {
		attributes := lines(arrowAttributes[a.kind])
		if (a.kind == arrowFlow || a.kind == arrowFork) && a.to.guard != "" {
			attributes = append(attributes, "label="+quote("["+oneLine(a.to.guard, maxLabel)+"]"))
		}
		fmt.Fprintf(&dot, "\tn%d -> n%d", ids[a.from], ids[a.to])
		if len(attributes) > 0 {
			fmt.Fprintf(&dot, " [%s]", strings.Join(attributes, ", "))
		}
		dot.WriteString(";\n")
	}
	dot.WriteString("}\n")
	return dot.Bytes()
}

// labelLines gives a step's badge if it has a state, its name, and then its notes.
func labelLines(s *step, times *clock) []string {
	name, notes, limit := oneLine(s.name, maxLabel), s.notes, maxLabel
	switch {
	case s.shape == shapeError && s.state == past:
		name, notes, limit = "Earlier error, dealt with", lines(s.name), maxMessage
	case s.shape == shapeError:
		name = oneLine(s.name, maxMessage)
	case s.shape == shapeFold:
		limit = maxMessage
	}
	label := append(lines(stateLooks[s.state].badge), name)
	for _, note := range notes {
		label = append(label, oneLine(note, limit))
	}
	return append(label, lines(times.when(s))...)
}

// zoneName names the zone. The host's own has no name but its abbreviation.
func zoneName(p Process) string {
	if name := p.Zone.String(); name != "Local" {
		return name
	}
	if len(p.Log) == 0 {
		return "the host's zone"
	}
	return p.Log[0].At.In(p.Zone).Format("MST")
}

// In a label Graphviz gives meaning to backslashes, and to entities such as &lt;.
var dotEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`)

func quote(label ...string) string {
	return `"` + dotEscaper.Replace(strings.Join(label, "\n")) + `"`
}
