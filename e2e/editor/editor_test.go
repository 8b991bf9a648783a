// Package editor_test drives bose lsp with Neovim, which is set up by the manual's lines.
package editor_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bose-workflow/bose/internal/testkit"
	"github.com/bose-workflow/bose/lang"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	testkit.Check(t, err)
	return string(text)
}

// TestNeovim runs the Neovim that BOSE_TEST_NVIM names, or else the one on the PATH.
func TestNeovim(t *testing.T) {
	nvim, err := exec.LookPath(cmp.Or(os.Getenv("BOSE_TEST_NVIM"), "nvim"))
	if err != nil {
		testkit.Missing(t, "Neovim is not installed")
	}
	home := t.TempDir()
	for name, text := range map[string]string{
		"init.lua":         read(t, "../../editors/neovim.lua"),
		"session.lua":      read(t, "testdata/session.lua"),
		"注文 1/order.spl":   read(t, "testdata/order.txt"),
		"注文 1/lib/tax.spl": "// 税込\n\n/* 税😀 */ function with_tax(net, rate) { return net * (1 + rate); }\n",
	} {
		testkit.Check(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
		testkit.Check(t, os.WriteFile(filepath.Join(home, name), []byte(text), 0o600))
	}
	cmd := exec.Command(nvim, "--headless", "-n", "-i", "NONE", "-u", "init.lua", "-c", "luafile session.lua")
	cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "BOSE_HOME=" + home, "LANG=C.UTF-8", "PATH=" + testkit.Bin(t) + ":" + os.Getenv("PATH")}
	job := testkit.StartJob(t, cmd)
	if code := job.Wait(); code != 0 || !strings.Contains(job.Stdout.String(), "the session is over") {
		t.Fatalf("Neovim exited with %d:\n%s\n%s", code, &job.Stdout, &job.Stderr)
	}
	if stores, _ := filepath.Glob(filepath.Join(home, "bose.db*")); stores != nil {
		t.Errorf("the server has made %v", stores)
	}
}

func TestTheManualHasTheLinesForNeovim(t *testing.T) {
	if !strings.Contains(read(t, "../../docs/editors.md"), "```lua\n"+read(t, "../../editors/neovim.lua")+"```") {
		t.Error("copy editors/neovim.lua into docs/editors.md")
	}
}

func TestTheGrammarHasEveryReservedWord(t *testing.T) {
	grammar := read(t, "../../editors/spl.tmLanguage.json")
	for _, word := range lang.Keywords() {
		if !regexp.MustCompile(`[:|]` + word + `[|)]`).MatchString(grammar) {
			t.Errorf("add %s to editors/spl.tmLanguage.json", word)
		}
	}
}
