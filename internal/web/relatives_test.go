package web

import (
	"testing"

	"github.com/bose-workflow/bose/internal/ops"
)

func TestParentAndChildLinkToEachOtherWithinTheScope(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.compile("part.spl", `function main() { flow_sleep(); }`)
	s.compile("batch.spl", `function main() { flow_start_process("part", id: "a/1"); }`)
	s.start("batch", "whole", "", "")
	s.settle()
	const toChild, toParent = `href="/process?id=a%2F1"`, `href="/process?id=whole"`
	s.get("/process?id=whole").is(200, toChild)
	s.get("/process?id=a%2F1").is(200, toParent)
	s.limit(ops.RoleViewer, "batch")
	s.limit(ops.RoleOperator, "part")
	s.ask(ops.RoleViewer, "GET", "/process?id=whole", nil).is(200).lacks(toChild)
	s.ask(ops.RoleOperator, "GET", "/process?id=a%2F1", nil).is(200).lacks(toParent)
}
