// Runs the grammar through VS Code's own tokenizer: make test-grammar
const assert = require("node:assert");
const fs = require("node:fs");
const path = require("node:path");
const test = require("node:test");
const oniguruma = require("vscode-oniguruma");
const textmate = require("vscode-textmate");

const loading = new textmate.Registry({
  onigLib: oniguruma.loadWASM(fs.readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm"))).then(() => oniguruma),
  loadGrammar: async () => require("./spl.tmLanguage.json"),
}).loadGrammar("source.spl");

// tokenize gives the innermost scope of each character, and how many rules are open at the end.
async function tokenize(text) {
  const grammar = await loading;
  const scopes = [];
  let state = textmate.INITIAL;
  for (const line of text.split("\n")) {
    const result = grammar.tokenizeLine(line, state);
    for (let i = 0; i <= line.length; i++) scopes.push(result.tokens.findLast((token) => token.startIndex <= i).scopes.at(-1));
    state = result.ruleStack;
  }
  return { scopes, open: state.depth - 1 };
}

// Each row is a text, and the start of the scope that each of some pieces of it must have.
const rows = [
  ["#!/bin/bose exec\nx; // note\n/* a\nb */ y;", { "/bin": "comment", note: "comment", "b *": "comment", y: "variable" }],
  ["DEFINE_SUBPROCESS main() { var n = 0x1F + .5e-3; return undef; }",
    { DEFINE_SUBPROCESS: "storage", main: "entity.name.function", var: "storage", "0x1F": "constant.numeric", ".5e-3": "constant.numeric", return: "keyword.control", undef: "constant.language" }],
  ["object Rush Job { method go() { this.if = new Box; } }", { Rush: "entity.name.type", Job: "entity.other", this: "variable.language", if: "variable.other.property", Box: "entity.name.type" }],
  ["flow_task(url::x, until: 1, default: 2);\nswitch {\ncase a: b();\n}", { flow_task: "support", "url::": "support", until: "variable.parameter", default: "variable.parameter", case: "keyword" }],
  ["a #/= 2 ~== 3 .** 4 <=> b;", { "#/=": "keyword.operator", "~==": "keyword.operator", ".**": "keyword.operator", "<=>": "keyword.operator" }],
  ['"合計😀 $o.sum円 ${t["k"] + 1} \\n $$x $[why] $(return f(2);) end"; z;',
    { "合計😀": "string", "$o.sum": "variable", 円: "string", 1: "constant.numeric", "\\n": "constant.character", x: "string", why: "comment", return: "keyword", end: "string", z: "variable" }],
  ["'it\\'s $<who> // here'; \"5$\"; z;", { "$<who>": "variable.language", here: "string", z: "variable" }],
  ['f(<<END\n"$name\nEND of it\n  END, >>RAW\n$raw\nRAW); z;', { $name: "variable", "of it": "string", $raw: "string", z: "variable" }],
  ['w(<:>\n: it\'s $a <spl:if code="n > 1">many</spl:if>\n<?spl for (;;) { ?>row<?spl } ?><spl:comment>$no</spl:comment>\n</>); z;',
    { "it's": "string", $a: "variable", "<spl:if": "entity.name.tag", 1: "constant.numeric", many: "string", for: "keyword", row: "string", $no: "comment", z: "variable" }],
  ['s =~ /"\\/$v$/gi; t =~ s,//,$1-,R; u =~ e/x/g $0 / 2; z;',
    { '"': "string.regexp", $v: "variable", gi: "string.regexp", ",//,": "string.regexp", $1: "variable", x: "string.regexp", 2: "constant.numeric", z: "variable" }],
  ["foreach[] v (l) if ($]) z;", { "$]": "variable.language", z: "variable" }],
  ["#define TAX(n) n\nw(#file-as-const *r);\n#embedded-file r END\nit's\nEND\nz;",
    { "#define": "keyword.control.directive", TAX: "entity.name", "*r": "string", "it's": "string", z: "variable" }],
];

for (const [text, wanted] of rows) {
  test(JSON.stringify(text), async () => {
    const { scopes, open } = await tokenize(text);
    assert.equal(open, 0, "something is left open");
    for (const [piece, scope] of Object.entries(wanted)) {
      const at = text.indexOf(piece);
      assert.ok(at >= 0, piece);
      for (const got of scopes.slice(at, at + piece.length)) assert.ok(got.startsWith(scope), `${piece} is ${got}, not ${scope}`);
    }
  });
}

test("nothing is left open in the example flows or the manual", async () => {
  const read = (folder, suffix) => fs.readdirSync(path.join(process.env.BOSE_SOURCE, folder), { recursive: true })
    .filter((name) => name.endsWith(suffix)).map((name) => fs.readFileSync(path.join(process.env.BOSE_SOURCE, folder, name), "utf8"));
  const examples = read("docs", ".md").flatMap((page) => [...page.matchAll(/^```(?:spl|c)\b.*\n([^]*?)^```$/gm)].map((block) => block[1]));
  const scripts = [...read("scripts", ".spl"), ...examples];
  assert.ok(scripts.length > 100);
  for (const script of scripts) assert.equal((await tokenize(script)).open, 0, script);
});
