package lang

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bose-workflow/bose/lang/internal/bytecode"
)

var addFixture = flag.String("add-fixture", "", "store today's formats in a new folder of testdata/formats, with this `name`")

// mendedOutput puts right what the fixture of format 1 shows wrongly: a shifted list as a JSON object.
// A snapshot of that format does not say which tables were built as lists, so its tables keep their keys.
var mendedOutput = strings.NewReplacer(`{"1":2,"2":3,"3":4}`, `[2,3,4]`)

// Each folder of testdata/formats holds all.spl as a release compiled it, its
// snapshot at its wait, and what it shows. A folder is never changed: a process
// may sleep for years, so a new format gets a new folder beside the old.
func TestStoredFormatsStillRun(t *testing.T) {
	t.Parallel()
	if *addFixture != "" {
		storeFixture(t, filepath.Join("testdata", "formats", *addFixture))
	}
	scripts, err := filepath.Glob("testdata/formats/*/bytecode")
	if err != nil || len(scripts) == 0 {
		t.Fatal("no fixtures", err)
	}
	for _, script := range scripts {
		dir := filepath.Dir(script)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			program, err := Load([]byte(readText(t, script)), Options{Library: scriptTestLibrary})
			if err != nil {
				t.Fatal(err)
			}
			want := strings.TrimSuffix(readText(t, filepath.Join(dir, "output")), "\n")
			fresh := fixtureSleeper(t, program)
			fresh.finish(mendedOutput.Replace(want))
			stored := fixtureSleeper(t, program)
			stored.snapshot = []byte(readText(t, filepath.Join(dir, "snapshot")))
			stored.finish(want)
		})
	}
}

func fixtureSleeper(t *testing.T, program *Program) *sleeper {
	t.Helper()
	return startSleeper(t, program, fixtureConfig(t))
}

func fixtureConfig(t testing.TB) Config {
	dir := t.TempDir()
	return Config{Dir: dir, Databases: map[string]Database{"shop": {Driver: "sqlite", Source: filepath.Join(dir, "shop.db")}}}
}

func storeFixture(t *testing.T, dir string) {
	t.Helper()
	if err := os.Mkdir(dir, 0o750); err != nil {
		t.Fatal(err)
	}
	program := compileTest(t, readText(t, "testdata/formats/all.spl"))
	s := fixtureSleeper(t, program)
	snapshot := s.snapshot
	s.wake()
	for name, content := range map[string][]byte{"bytecode": program.Marshal(), "snapshot": snapshot, "output": []byte(s.output.String())} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTheFixturesSourceUsesEveryInstruction(t *testing.T) {
	t.Parallel()
	used := map[bytecode.Op]bool{}
	for _, f := range compileTest(t, readText(t, "testdata/formats/all.spl")).code.Unit().Funcs {
		for _, in := range f.Code {
			used[in.Op] = true
		}
	}
	for op := range bytecode.Pause {
		if !used[op] {
			t.Errorf("it lacks instruction %d", op)
		}
	}
}
