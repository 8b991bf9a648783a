package lsp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/sourcegraph/jsonrpc2"
	protocol "github.com/tliron/glsp/protocol_3_16"

	"github.com/bose-workflow/bose/internal/config"
	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/testkit"
	"github.com/bose-workflow/bose/lang"
)

// An editor is the other end of a server, with a folder of files.
type editor struct {
	t         testing.TB
	ctx       context.Context
	dir       string
	conn      *jsonrpc2.Conn
	served    chan error
	published chan protocol.PublishDiagnosticsParams
	shown     map[string]string // the diagnostics of each file, in words
	version   protocol.Integer
}

func connect(t testing.TB) *editor {
	e := &editor{
		t: t, ctx: testkit.Context(t), dir: t.TempDir(), served: make(chan error, 1),
		published: make(chan protocol.PublishDiagnosticsParams, 1000), shown: map[string]string{},
	}
	near, far := net.Pipe()
	library := engine.NewLibrary([]lang.Builtin{{Usage: "bose_cmd(args...)", Help: "Runs a command."}}, nil)
	go func() {
		e.served <- Serve(e.ctx, far, far, Options{Settings: config.New(e.dir, config.DB{}), TestLibrary: library, Log: io.Discard})
	}()
	e.conn = jsonrpc2.NewConn(e.ctx, jsonrpc2.NewBufferedStream(near, jsonrpc2.VSCodeObjectCodec{}),
		jsonrpc2.HandlerWithError(func(_ context.Context, _ *jsonrpc2.Conn, r *jsonrpc2.Request) (any, error) {
			var p protocol.PublishDiagnosticsParams
			err := json.Unmarshal(*r.Params, &p)
			e.published <- p
			return nil, err
		}))
	return e
}

func start(t testing.TB) *editor {
	e := connect(t)
	e.call("initialize", struct{}{}, nil)
	return e
}

func (e *editor) call(method string, params, result any) {
	e.t.Helper()
	testkit.Check(e.t, e.conn.Call(e.ctx, method, params, result))
}

func (e *editor) notify(method string, params any) {
	testkit.Check(e.t, e.conn.Notify(e.ctx, method, params))
}

func (e *editor) id(name string) protocol.TextDocumentIdentifier {
	return protocol.TextDocumentIdentifier{URI: "file://" + filepath.Join(e.dir, name)}
}

func (e *editor) save(name, text string) {
	path := filepath.Join(e.dir, name)
	testkit.Check(e.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
	e.notify("textDocument/didSave", protocol.DidSaveTextDocumentParams{TextDocument: e.id(name)})
}

// open opens a text, and gives the position of the "|" that it takes out of it.
func (e *editor) open(name, text string) protocol.TextDocumentPositionParams {
	before, after, _ := strings.Cut(text, "|")
	e.notify("textDocument/didOpen", protocol.DidOpenTextDocumentParams{TextDocument: protocol.TextDocumentItem{URI: e.id(name).URI, Text: before + after}})
	lines := strings.Split(before, "\n")
	at := protocol.Position{Line: uint32(len(lines) - 1), Character: uint32(len(utf16.Encode([]rune(lines[len(lines)-1]))))}
	return protocol.TextDocumentPositionParams{TextDocument: e.id(name), Position: at}
}

func (e *editor) edit(name, text string) {
	e.version++
	e.notify("textDocument/didChange", protocol.DidChangeTextDocumentParams{
		TextDocument:   protocol.VersionedTextDocumentIdentifier{TextDocumentIdentifier: e.id(name), Version: e.version},
		ContentChanges: []any{protocol.TextDocumentContentChangeEventWhole{Text: text}},
	})
}

func (e *editor) close(name string) {
	e.notify("textDocument/didClose", protocol.DidCloseTextDocumentParams{TextDocument: e.id(name)})
}

func spelt(r protocol.Range) string {
	return fmt.Sprintf("%d:%d-%d:%d", r.Start.Line, r.Start.Character, r.End.Line, r.End.Character)
}

// shows waits until a file's diagnostics start with these, and are no more.
func (e *editor) shows(name string, want ...string) {
	e.t.Helper()
	for {
		shown, isKnown := e.shown[e.id(name).URI]
		if isKnown && slices.EqualFunc(slices.Collect(strings.Lines(shown)), want, strings.HasPrefix) {
			return
		}
		select {
		case p := <-e.published:
			e.shown[p.URI] = ""
			for _, d := range p.Diagnostics {
				e.shown[p.URI] += fmt.Sprintf("%s %d %s\n", spelt(d.Range), *d.Severity, strings.ReplaceAll(d.Message, "\n", " "))
			}
		case <-e.ctx.Done():
			e.t.Fatalf("%s shows %q, want %q", name, shown, want)
		}
	}
}

func TestDiagnosticsAreInTheEditorsColumns(t *testing.T) {
	t.Parallel()
	for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
		e := start(t)
		e.open("a.spl", strings.ReplaceAll("\ufeff#encoding shift_jis\nfunction main() {\n\t/* 𠮷野家😀 */ flow_sleep_until(\"+30 日z\");\n\twrite(\"é\u3000\"); var idle;\n}", "\n", lineEnd))
		e.shows("a.spl", "2:31-2:39 1 flow_sleep_until: ", "3:18-3:22 2 the variable idle")
		e.edit("a.spl", "x = 😀;")
		e.shows("a.spl", "0:4-0:6 1 unexpected character")
		e.close("a.spl")
		e.shows("a.spl")
	}
}

func TestDiagnosticsFollowLoadedFiles(t *testing.T) {
	t.Parallel()
	e := start(t)
	e.open("a.spl", "\nload \"outer\";\nfunction main() { inner(); }")
	e.shows("a.spl", "1:5-1:12 1 there is no module")
	e.save("lib/mod_inner.spl", "#encoding shift_jis\r\nfunction inner() { \"\x90\xc5\" ~ trim(); }")
	e.save("outer.spl", `load "inner"; load "a";`)
	e.shows("lib/mod_inner.spl", "1:25-1:29 1 trim: ")
	e.shows("a.spl", "1:5-1:12 1 mod_inner.spl:2: trim: ")
	e.open("lib/mod_inner.spl", "function inner() {}")
	e.shows("a.spl")
	e.shows("lib/mod_inner.spl")
	e.close("lib/mod_inner.spl")
	e.shows("lib/mod_inner.spl", "1:25-1:29 1 trim: ")
	e.close("a.spl")
	e.shows("lib/mod_inner.spl")
}

func TestALibraryIsReadAsAPartOfItsScript(t *testing.T) {
	t.Parallel()
	e := start(t)
	const text = "function help() { bose_cmd(|expected, missing); }"
	e.save("lib/help.spl", strings.Replace(text, "|", "", 1))
	e.save("a_test.spl", `load "help"; var expected;`)
	at := e.open("lib/help.spl", text)
	e.shows("lib/help.spl", `0:37-0:44 2 "missing" is not declared`)
	if got := e.definition(at); got != "a_test.spl 0:17-0:25" {
		t.Error(got)
	}
	e.open("flow.spl", "function main() { bose_cmd(); }")
	e.shows("flow.spl", `0:18-0:26 2 "bose_cmd" is not declared`)
}

func (e *editor) definition(at protocol.TextDocumentPositionParams) (words string) {
	var places []protocol.Location
	e.call("textDocument/definition", at, &places)
	for _, place := range places {
		words += filepath.Base(place.URI) + " " + spelt(place.Range)
	}
	return words
}

func TestHelpReachesIntoALoadedFileFromUnfinishedCode(t *testing.T) {
	t.Parallel()
	e := start(t)
	e.save("lib/tax.spl", "// Adds ```*tax*.\n/* 😀 */ var rate; function with_tax(net, %how) {")
	const script = "load \"tax\";\nfunction main() {\n\twrite(\"😀${"
	at := e.open("a.spl", script+"wi|th_tax(1")
	if got := e.definition(at); got != "tax.spl 1:28-1:36" {
		t.Error(got)
	}
	var hover struct {
		Contents protocol.MarkupContent
		Range    protocol.Range
	}
	e.call("textDocument/hover", at, &hover)
	if hover.Contents.Value != "``````spl\n// Adds ```*tax*.\nfunction with_tax(net, %how)\n``````" || spelt(hover.Range) != "2:12-2:20" {
		t.Errorf("%+v", hover)
	}
	var items []struct{ Label string }
	e.call("textDocument/completion", at, &items)
	if got := fmt.Sprint(items); !strings.HasPrefix(got, "[{main} {rate} {with_tax} ") || !strings.Contains(got, "{url::}") || !strings.Contains(got, "{while}") {
		t.Error(got)
	}
	var help struct {
		ActiveParameter int
		Signatures      []struct {
			Label      string
			Parameters []struct{ Label [2]int }
		}
	}
	e.call("textDocument/signatureHelp", e.open("a.spl", script+"with_tax(1, round: |"), &help)
	if got := fmt.Sprint(help); got != "{1 [{with_tax(net, %how) [{[9 12]} {[14 18]}]}]}" {
		t.Error(got)
	}
	var found []protocol.SymbolInformation
	e.call("workspace/symbol", protocol.WorkspaceSymbolParams{Query: "TAX"}, &found)
	if len(found) != 1 || found[0].Name != "with_tax" {
		t.Error(found)
	}
	if got := e.definition(e.open("a.spl", `load "t|ax"`)); got != "tax.spl 0:0-0:0" {
		t.Error(got)
	}
}

func TestSymbolsOfUnfinishedCode(t *testing.T) {
	t.Parallel()
	e := start(t)
	var outline []protocol.DocumentSymbol
	e.call("textDocument/documentSymbol", e.open("a.spl", "object Job {\n\tmethod a(x) {\n\t\tvar local = f(\n\tmethod b() {}\n}\nvar last;"), &outline)
	var got []string
	for _, s := range append(outline, outline[0].Children...) {
		got = append(got, fmt.Sprint(s.Name, *s.Detail, " ", spelt(s.Range), " ", len(s.Children)))
	}
	if want := []string{"Job 0:0-4:1 2", "last 5:0-5:8 0", "a(x) 1:1-2:16 0", "b() 3:1-3:14 0"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestFormatting(t *testing.T) {
	t.Parallel()
	e := start(t)
	for text, want := range map[string]string{
		"a = 1;\n":                              "",
		"a = 1;\r\nb=2;\r\nc = 3;\r\n":          "1:0-2:0 b = 2;\r\n",
		"#encoding shift_jis\na=\"😀\"":          "1:0-1:6 a = \"😀\"\n",
		"function f( {\nfunction g(){x=1;}\n":   "1:0-1:18 function g() { x = 1; }",
		"#define M 1\nfunction g(){x=1;}\nx = ": "",
	} {
		var edits []protocol.TextEdit
		e.call("textDocument/formatting", e.open("a.spl", text), &edits)
		got := ""
		for _, edit := range edits {
			got += spelt(edit.Range) + " " + edit.NewText
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestWrongMessagesAreRefusedAndTheServerGoesOn(t *testing.T) {
	t.Parallel()
	e := connect(t)
	refused := func(method string, params any, code int64) {
		t.Helper()
		err := e.conn.Call(e.ctx, method, params, nil)
		if refusal, _ := errors.AsType[*jsonrpc2.Error](err); refusal == nil || refusal.Code != code {
			t.Errorf("%s: got %v, want the code %d", method, err, code)
		}
	}
	refused("textDocument/hover", struct{}{}, codeNotInitialized)
	e.call("initialize", struct{}{}, nil)
	refused("textDocument/rename", struct{}{}, jsonrpc2.CodeMethodNotFound)
	refused("textDocument/hover", []int{1}, jsonrpc2.CodeInvalidParams)
	refused("textDocument/hover", protocol.TextDocumentPositionParams{TextDocument: e.id("closed.spl")}, jsonrpc2.CodeInternalError)
	testkit.Check(t, os.Mkdir(filepath.Join(e.dir, "folder.spl"), 0o700))
	at := e.open("a.spl", `load "folder";`)
	e.shows("a.spl", `0:5-0:13 1 cannot read "folder.spl"`)
	at.Position = protocol.Position{Line: 9, Character: 9}
	e.call("textDocument/hover", at, nil)
	e.edit("a.spl", strings.Repeat(" ", 5<<20))
	e.shows("a.spl", "0:0-0:0 1 the script has 5242880 bytes")
	e.call("shutdown", nil, nil)
	refused("textDocument/hover", at, jsonrpc2.CodeInvalidRequest)
	e.notify("exit", nil)
	testkit.Check(t, <-e.served)

	e = start(t)
	e.notify("exit", nil)
	if <-e.served == nil {
		t.Error("an exit without a shutdown is no failure")
	}
}

// BenchmarkEditToDiagnostics times a keystroke in a flow of 2,000 lines, from sending the text to having its diagnostics.
func BenchmarkEditToDiagnostics(b *testing.B) {
	var flow strings.Builder
	flow.WriteString("load \"tax\";\n")
	for i := range 200 {
		fmt.Fprintf(&flow, `// Step %[1]d asks 経理部.
function step%[1]d(order) {
	var answer = flow_task("承認 $order.id", choices: ["yes", "no"], until: "+3 business days");
	if (answer.choice =~ /^y(es)?$/) {
		flow_fork_subprocess("write(with_tax(order.price));", "pay%[1]d");
		flow_sleep_until("+%[1]d minutes");
	}
	foreach[] line (order.lines) write("${line.name}: ${with_tax(line.price)}\n");
	return [id: order.id, choice: answer.choice];
}
`, i+1)
	}
	for _, typed := range []struct{ name, text string }{{"sound", "step1(1);"}, {"half-typed", "step1(1, "}, {"misspelt", "flow_tsak();"}} {
		b.Run(typed.name, func(b *testing.B) {
			e := start(b)
			e.save("tax.spl", "function with_tax(net) { return net * 1.1; }")
			e.open("a.spl", "")
			for b.Loop() {
				e.edit("a.spl", flow.String()+"function main() { "+typed.text+" }")
				p := <-e.published
				for p.Version == nil || *p.Version != uint32(e.version) {
					p = <-e.published
				}
				if (len(p.Diagnostics) == 0) != (typed.name == "sound") {
					b.Fatal(p.Diagnostics)
				}
			}
		})
	}
}
