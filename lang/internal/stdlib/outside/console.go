package outside

import (
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

var consoleModule = builtin.Module{
	Funcs: []builtin.Func{
		{Usage: "write(text?, encoding?)", Help: "Prints text, and adds no newline.", Run: builtin.OnTexts(write), KeepsSecret: builtin.Always},
		{Usage: "read(prompt?, encoding?)", Help: "Gives one line of input without its line end, or undef at the end.", Run: builtin.OnTexts(read), KeepsSecret: builtin.Always, Input: true},
	},
	Globals: []builtin.Global{
		{Name: "argc", Make: func(host *builtin.Host) value.Value { return value.Int(int64(len(host.Args))) }},
		{Name: "argv", Make: func(host *builtin.Host) value.Value { return textList(host.Args) }},
	},
}

func write(c *builtin.Call) (value.Value, error) {
	output, err := builtin.RecoderFor(c.Arg(1))
	if err != nil {
		return value.Undef, err
	}
	v := c.Arg(0)
	if !c.Host().KeepsOutput {
		v, err = c.Reveal(v)
		if err != nil {
			return value.Undef, err
		}
	}
	text, err := output.Encode(v.Text())
	if err == nil && text != "" {
		_, err = io.WriteString(c.Host().Stdout, text)
	}
	return value.Undef, err
}

func read(c *builtin.Call) (value.Value, error) {
	input, err := builtin.RecoderFor(c.Arg(1))
	if err != nil {
		return value.Undef, err
	}
	if input.IsUTF16() {
		return value.Undef, errors.New(`UTF-16 cannot be read by the line: use file_read("/dev/stdin", "utf-16")`)
	}
	if _, err := write(c); err != nil { // the prompt
		return value.Undef, err
	}
	line, err := readLine(c.Host().Stdin, c.MaxText())
	if errors.Is(err, io.EOF) {
		return value.Undef, nil
	}
	if err != nil {
		return value.Undef, err
	}
	if input.IsUTF8() && !utf8.ValidString(line) {
		return value.Undef, errors.New(`the line is not UTF-8: name its encoding, as in read("", "shift_jis") or read("", "latin1")`)
	}
	return input.Text(c, line)
}

// readLine gives a line without its end, and io.EOF only when none is left.
func readLine(in io.ByteReader, limit int) (string, error) {
	var line strings.Builder
	for line.Len() <= limit {
		b, err := in.ReadByte()
		switch {
		case errors.Is(err, io.EOF) && line.Len() > 0:
			return line.String(), nil
		case err != nil:
			return "", err
		case b == '\n':
			return strings.TrimSuffix(line.String(), "\r"), nil
		}
		line.WriteByte(b)
	}
	return "", builtin.TooLong("the line", limit)
}
