package scripts

import (
	"context"
	"fmt"
	"io/fs"
	"regexp"
	"slices"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/spell"
	"github.com/bose-workflow/bose/internal/store/views"
	"github.com/bose-workflow/bose/lang"
)

// NeverReceived gives a warning if the script of a process names every message
// that it receives, and this name is none of them. In any doubt it gives "".
func NeverReceived(ctx context.Context, o *ops.Ops, id, name string) string {
	p, err := views.Find(ctx, o.Store, id)
	if err != nil {
		return ""
	}
	source, err := SourceOf(ctx, o, p.Script, p.Version)
	if err != nil || len(source.Files) == 0 {
		return ""
	}
	names, complete := receivedNames(Checker{Settings: o.Settings}.Options(source.Script), source.Files)
	if !complete || slices.Contains(names, name) {
		return ""
	}
	return fmt.Sprintf("version %d of %s never receives %q%s, so the message will stay unread", source.Version, source.Script, name, spell.Hint(name, names))
}

// receivedNames lists the messages that a stored script receives. complete is false if it may compute others.
func receivedNames(options lang.Options, files []model.SourceFile) (names []string, complete bool) {
	options.Decoded = true
	options.ReadFile = func(name string) ([]byte, error) {
		if i := slices.IndexFunc(files[1:], func(f model.SourceFile) bool { return f.Name == name }); i >= 0 {
			return []byte(files[1+i].Text), nil
		}
		return nil, fs.ErrNotExist
	}
	nameArguments := map[string]string{"flow_receive": "name", "flow_select": "messages"}
	calls, complete := 0, true
	options.CheckCall = func(call *lang.CallSite) {
		argument, receives := nameArguments[call.Function]
		if !receives {
			return
		}
		calls++
		texts, areLiterals := call.Texts(argument)
		names, complete = append(names, texts...), complete && (areLiterals || !call.MayHave(argument))
	}
	lang.Diagnose(files[0].Name, []byte(files[0].Text), options)
	// A call that is written but was not seen may stand in code that the script builds as text.
	written := regexp.MustCompile(`flow_(receive|select)\s*\(`)
	// The code that eval runs may come from outside, and receive anything.
	evals := regexp.MustCompile(`\beval\s*\(`)
	for _, file := range files {
		calls -= len(written.FindAllStringIndex(file.Text, -1))
		complete = complete && !evals.MatchString(file.Text)
	}
	return names, complete && calls >= 0
}
