// Package layers_test holds the module's imports to one direction:
// connector -> store -> dispatcher -> engine -> vm, and an outcome comes back.
package layers_test

import (
	"errors"
	"go/build"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	module   = "github.com/bose-workflow/bose/"
	graphviz = "github.com/goccy/go-graphviz"
)

// layers goes from the top down. A package never reaches one of a higher layer.
// A name stands for the packages under it too. Every package must be in a layer.
var layers = [][]string{
	{"e2e", "packaging", "internal/layers", "internal/testkit"},
	{"cmd"},
	{"internal/cli"},
	{"internal/web", "internal/flowtest", "internal/lsp", "internal/bench"},
	{"internal/metrics"},
	{"dispatcher", "connectors", "worker", "internal/ops"},
	{"internal/dispatch"},
	{"internal/runner"},
	{"internal/store"},
	{"internal/engine", "internal/trace", "internal/picture"},
	{"internal/waits"},
	{"lang"},
	{"internal/schedule"},
	{"internal/calendar"},
	{"internal/sqlconn", "internal/mailer"},
	{"internal/config"},
	{"internal/model", "internal/memory", "internal/parts", "internal/capture", "internal/command", "internal/spell", "internal/lazy", "internal/charset", "internal/inifile", "internal/secret", "internal/terms", "internal/quote", "internal/httpcall", "internal/classic", "internal/amount", "internal/webhook", "internal/bell", "env", "sql"},
}

// apart lists what a package must not reach although the layers would let it.
var apart = []struct {
	from string
	to   []string
	why  string
}{
	{"lang", []string{"internal/model", "sql"}, "the language knows nothing of workflows"},
	{"lang/internal/syntax", []string{"lang/internal/compile", "lang/internal/vm"}, "syntax feeds the compiler"},
	{"lang/internal/compile", []string{"lang/internal/vm"}, "the compiler and the vm meet only in the bytecode"},
	{"lang/internal/vm", []string{"lang/internal/compile"}, "the vm is handed the compiler that eval needs"},
	{"internal/model", []string{"internal", "env", "sql", "scripts"}, "the shared records import nothing of ours"},
	{"internal/engine", []string{"sql"}, "the engine has no SQL"},
	{"internal/engine/state", []string{"internal/engine/draft"}, "the saved state knows nothing of a turn"},
	{"internal/store", []string{"internal/engine"}, "the store only keeps outcomes"},
	{"connectors", []string{"dispatcher", "internal/dispatch", "internal/runner"}, "a connector talks to the store alone"},
	{"connectors", []string{"internal/trace", "internal/ops/processes", "internal/ops/repairs"}, "a client links only what its own calls need"},
	{"worker", []string{"internal", "lang", "connectors", "dispatcher"}, "a worker needs only the standard library"},
	{"internal/ops/tasks", []string{"lang"}, "only the operations that compile or read snapshots need the language"},
	{"internal/ops/tokens", []string{"lang"}, "only the operations that compile or read snapshots need the language"},
	{"internal/ops/schedules", []string{"lang"}, "only the operations that compile or read snapshots need the language"},
	{"e2e/chaos/check", []string{"internal", "lang", "connectors", "dispatcher"}, "the checker shares no code with what it judges"},
	{"cmd/bose", []string{graphviz}, "Graphviz would slow every command's start"},
	{"cmd", []string{"internal/testkit", "testing"}, "test helpers stay out of the programs"},
}

// graph gives each of our packages' imports, tests aside, with ours named from the module's root.
type graph map[string][]string

func readGraph(t *testing.T) graph {
	t.Helper()
	const root = "../.."
	g := graph{}
	err := filepath.WalkDir(root, func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || dir == root {
			return err
		}
		if entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		pkg, err := build.ImportDir(dir, 0)
		if _, empty := errors.AsType[*build.NoGoError](err); empty {
			return nil
		}
		name := strings.TrimPrefix(dir, root+"/")
		g[name] = nil
		for _, path := range pkg.Imports {
			g[name] = append(g[name], strings.TrimPrefix(path, module))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func within(pkg, name string) bool { return pkg == name || strings.HasPrefix(pkg, name+"/") }

// route gives a chain of imports from pkg to a package within target, or nil.
func (g graph) route(pkg, target string, seen map[string]bool) []string {
	for _, next := range g[pkg] {
		if within(next, target) {
			return []string{pkg, next}
		}
		if !seen[next] {
			seen[next] = true
			if rest := g.route(next, target, seen); rest != nil {
				return append([]string{pkg}, rest...)
			}
		}
	}
	return nil
}

func (g graph) faults() []string {
	var faults []string
	forbid := func(from string, targets []string, why string) {
		for _, pkg := range slices.Sorted(maps.Keys(g)) {
			if !within(pkg, from) {
				continue
			}
			for _, target := range targets {
				if route := g.route(pkg, target, map[string]bool{}); route != nil {
					faults = append(faults, strings.Join(route, " -> ")+": "+why)
				}
			}
		}
	}
	for _, pkg := range slices.Sorted(maps.Keys(g)) {
		if !slices.ContainsFunc(slices.Concat(layers...), func(name string) bool { return within(pkg, name) }) {
			faults = append(faults, pkg+" is in no layer: add it to layers in internal/layers/layers_test.go")
		}
	}
	for i, layer := range layers {
		for _, name := range layer {
			forbid(name, slices.Concat(layers[:i]...), "that is a higher layer")
		}
	}
	for _, rule := range apart {
		forbid(rule.from, rule.to, rule.why)
	}
	return faults
}

func TestImportsGoOneWay(t *testing.T) {
	g := readGraph(t)
	if g.route("cmd/bose", "internal/config", map[string]bool{}) == nil {
		t.Fatalf("the module was not read: %v", g)
	}
	for _, fault := range g.faults() {
		t.Error(fault)
	}
}

// A rule about a package that has been renamed would hold nothing.
func TestEachRuleNamesAPackage(t *testing.T) {
	packages, names := slices.Collect(maps.Keys(readGraph(t))), slices.Concat(layers...)
	for _, rule := range apart {
		names = append(names, rule.from)
	}
	for _, name := range names {
		if !slices.ContainsFunc(packages, func(pkg string) bool { return within(pkg, name) }) {
			t.Errorf("there is no package at or under %s", name)
		}
	}
}

func TestAWrongImportIsFoundThroughOtherPackages(t *testing.T) {
	g := graph{
		"cmd/bose":        {"internal/trace"},
		"cmd/bose-draw":   {graphviz},
		"internal/trace":  {graphviz + "/cgraph"},
		"internal/engine": {"internal/other"},
		"internal/other":  {"internal/store"},
	}
	want := []string{
		"internal/other is in no layer: add it to layers in internal/layers/layers_test.go",
		"internal/engine -> internal/other -> internal/store: that is a higher layer",
		"cmd/bose -> internal/trace -> " + graphviz + "/cgraph: Graphviz would slow every command's start",
	}
	if got := g.faults(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheArchitectureNamesEveryPackage(t *testing.T) {
	page, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	for name := range readGraph(t) {
		parent, base := path.Split(name)
		listed := slices.Contains([]string{"", "internal/", "internal/store/", "internal/engine/", "lang/internal/"}, parent)
		if listed && !strings.Contains(string(page), "`"+base+"`") && !strings.Contains(string(page), "/"+base+"`") {
			t.Errorf("docs/architecture.md does not name %s", name)
		}
	}
}
