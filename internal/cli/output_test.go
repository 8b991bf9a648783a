package cli

import (
	"os"
	"strings"
	"testing"
)

func TestATableAlignsByWidthAndTamesControlCharacters(t *testing.T) {
	var out strings.Builder
	table := newApp(Env{Stdout: &out}).table("ID", "STATUS", "NOTE")
	table.row("注文_1", "sleeping", "")
	table.row("ｵｰﾀﾞｰ", "error", "a\nb\x1b[31m\u202e\u009b\xff")
	table.paint(1, red)
	table.row(strings.Repeat("x", 3), "", "c")
	table.flush()
	want := "" +
		"ID      STATUS    NOTE\n" +
		"注文_1  sleeping\n" +
		"ｵｰﾀﾞｰ   error     a\\nb\\x1b[31m\\u202e\\u009b\\xff\n" +
		"xxx               c\n"
	if out.String() != want {
		t.Errorf("got:\n%swant:\n%s", out.String(), want)
	}
}

func TestColourTakesNoWidth(t *testing.T) {
	var out strings.Builder
	table := newTable(&out, screen{colours: true})
	table.row("done", "a")
	table.paint(0, green)
	table.row("cancelled", "b")
	table.paint(0, dim)
	table.flush()
	if want := "\x1b[32mdone\x1b[0m       a\n\x1b[2mcancelled\x1b[0m  b\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestOnlyATerminalGetsColourAndRedrawing(t *testing.T) {
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	reader, pipe, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	defer pipe.Close()
	for _, c := range []struct {
		to   *os.File
		env  map[string]string
		want screen
	}{
		{terminal, nil, screen{terminal: true, redraws: true, colours: true}},
		{terminal, map[string]string{"NO_COLOR": "1"}, screen{terminal: true, redraws: true}},
		{terminal, map[string]string{"TERM": "dumb"}, screen{terminal: true}},
		{pipe, nil, screen{}},
	} {
		if got := screenOf(c.to, func(name string) string { return c.env[name] }); got != c.want {
			t.Errorf("%s with %v: got %+v, want %+v", c.to.Name(), c.env, got, c.want)
		}
	}
}

func TestAProgressBarLeavesNothingBehind(t *testing.T) {
	for redraws, bar := range map[bool]string{
		false: "",
		true:  clearLine + "purging [##########                    ] 1/3" + clearLine,
	} {
		var out strings.Builder
		a := newApp(Env{Stderr: &out})
		a.stderr.redraws = redraws
		p := a.progress("purging")
		p.update(1, 3)
		p.finish()
		a.warnf("%d left", 2)
		if want := bar + "bose: warning: 2 left\n"; out.String() != want {
			t.Errorf("got %q, want %q", out.String(), want)
		}
	}
}
