package stdlib

import (
	"errors"
	"fmt"
	"strings"

	"github.com/bose-workflow/bose/internal/inifile"
	"github.com/bose-workflow/bose/internal/lazy"
	"github.com/bose-workflow/bose/lang/internal/builtin"
	"github.com/bose-workflow/bose/lang/internal/value"
)

var iniModule = builtin.Module{
	Throws: "FormatIniEx",
	Funcs: []builtin.Func{
		{Usage: "format_ini_parse(text, comments:)", Help: "Reads INI text: its first keys, then a container for each section.", Run: func(c *builtin.Call) (value.Value, error) {
			text, err := builtin.ScalarText("the text", c.Arg(0))
			if err != nil {
				return value.Undef, err
			}
			return parseINI(text, c.Option("comments"), c.Alloc)
		}},
		{Usage: "format_ini_dump(tree)", Help: "Writes as INI text what format_ini_parse gives.", Run: onEntries(func(c *builtin.Call, root *value.Table) (value.Value, error) {
			revealed, err := builtin.RevealEntries(c, root.Value(), 2)
			if err != nil {
				return value.Undef, err
			}
			return dumpINI(revealed.Table(), c.MaxText())
		})},
	},
}

// parseINI gives the keys before the first section, then a table for each section.
func parseINI(text string, comments value.Value, alloc func(int) error) (value.Value, error) {
	root := value.NewTable()
	section := root
	for line, err := range inifile.Lines(text, "=") {
		if err != nil {
			return value.Undef, fmt.Errorf("line %d: %w", line.Number, err)
		}
		if err := alloc(len(line.Section) + len(line.Key) + len(line.Value) + value.EntrySize); err != nil {
			return value.Undef, err
		}
		if line.Section == "" {
			text, err := iniValue(line.Value, comments)
			if err != nil {
				return value.Undef, fmt.Errorf("line %d: %w", line.Number, err)
			}
			section.Set(part(line.Key), part(text))
			continue
		}
		if root.Field(line.Section).Kind() == value.KindText {
			return value.Undef, fmt.Errorf("line %d: %.40q is both a key and a section", line.Number, line.Section)
		}
		section = root.Field(line.Section).Table()
		if section == nil {
			section = value.NewTable()
			root.Set(part(line.Section), section.Value())
			if err := alloc(value.TableSize); err != nil {
				return value.Undef, err
			}
		}
	}
	return root.Value(), nil
}

// beforeComment matches a value that a blank and then # or ; follow.
var beforeComment = lazy.Regexp(`^("[^"]*"|.*?)[ \t]+[#;]`)

// iniValue drops the quotes around a value. Programs differ on whether a comment
// may follow a value, so where it matters the option comments: has to say.
func iniValue(written string, comments value.Value) (string, error) {
	match := beforeComment().FindStringSubmatch(written)
	switch {
	case match == nil || isQuoted(written):
	case !comments.Defined():
		return "", errors.New("the # or ; after a space may start a comment or be part of the value; pass comments: 1 to drop it, or comments: 0 to keep it")
	case comments.Truth():
		written = match[1]
	}
	if isQuoted(written) {
		return written[1 : len(written)-1], nil
	}
	return written, nil
}

func isQuoted(text string) bool { return len(text) >= 2 && text[0] == '"' && text[len(text)-1] == '"' }

// dumpINI refuses what parseINI would not read back the same.
func dumpINI(root *value.Table, limit int) (value.Value, error) {
	out := boundedText{limit: limit}
	for key, v := range root.All() {
		if !builtin.IsContainer(v) {
			addINIEntry(&out, key.Text(), v)
		}
	}
	for key, section := range root.All() {
		if !builtin.IsContainer(section) || out.err != nil {
			continue
		}
		name := key.Text()
		if name == "" || name != strings.TrimSpace(name) || strings.ContainsAny(name, "]\r\n") {
			out.fail("%.40q cannot be the name of a section", name)
		}
		if out.text.Len() > 0 {
			out.add("\n")
		}
		out.add("[", name, "]\n")
		for key, v := range section.Table().All() {
			addINIEntry(&out, key.Text(), v)
		}
	}
	return out.result()
}

func addINIEntry(out *boundedText, key string, v value.Value) {
	text, err := builtin.ScalarText("a value inside a section", v)
	switch {
	case out.err != nil:
	case err != nil:
		out.fail("%.40q: %w", key, err)
	case key == "" || key != strings.TrimSpace(key) || strings.ContainsAny(key, "=\r\n") || strings.IndexAny(key, "[;#\ufeff") == 0:
		out.fail("%.40q cannot be a key", key)
	case strings.ContainsAny(text, "\r\n"):
		out.fail("the value of %.40q holds a line break, which INI cannot carry", key)
	case isQuoted(text) || text != strings.TrimSpace(text) || beforeComment().MatchString(text):
		out.add(key, `="`, text, "\"\n")
	default:
		out.add(key, "=", text, "\n")
	}
}
