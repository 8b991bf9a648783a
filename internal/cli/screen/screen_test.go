package screen

import (
	"os"
	"strings"
	"testing"
)

func TestATableAlignsByWidthAndTamesControlCharacters(t *testing.T) {
	var out strings.Builder
	table := NewTable(&out, Screen{})
	table.Row("ID", "STATUS", "NOTE")
	table.Row("注文_1", "sleeping", "")
	table.Row("ｵｰﾀﾞｰ", "error", "a\nb\x1b[31m\u202e\u009b\xff")
	table.Paint(1, Red)
	table.Row(strings.Repeat("x", 3), "", "c")
	table.Flush()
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
	table := NewTable(&out, Screen{colours: true})
	table.Row("done", "a")
	table.Paint(0, Green)
	table.Row("cancelled", "b")
	table.Paint(0, Dim)
	table.Flush()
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
		want Screen
	}{
		{terminal, nil, Screen{Terminal: true, Redraws: true, colours: true}},
		{terminal, map[string]string{"NO_COLOR": "1"}, Screen{Terminal: true, Redraws: true}},
		{terminal, map[string]string{"TERM": "dumb"}, Screen{Terminal: true}},
		{pipe, nil, Screen{}},
	} {
		if got := Of(c.to, func(name string) string { return c.env[name] }); got != c.want {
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
		p := NewProgress(&out, Screen{Redraws: redraws}, "purging")
		p.Update(1, 3)
		p.Finish()
		out.WriteString("bose: warning: 2 left\n")
		if want := bar + "bose: warning: 2 left\n"; out.String() != want {
			t.Errorf("got %q, want %q", out.String(), want)
		}
	}
}
