package symbols

import (
	"slices"
	"strings"

	"github.com/bose-workflow/bose/lang"
)

// A Cursor is a place in a file of a script.
type Cursor struct {
	// Word is the name that the place touches, or else is empty.
	Word Span

	script *Script
	file   *File
	offset int
	index  int // of the first lexeme that is not before the word
	scope  *scope
	text   *literal // the string or the like in whose plain text the place is
}

// At gives the cursor at an offset. In the literal code of a fork or an eval, it takes that as code.
func (s *Script) At(file *File, offset int) Cursor {
	c := s.cursor(file, offset)
	if c.text == nil || c.substitutes() || !c.takesCode() {
		return c
	}
	// With braces for its quotes the literal is a block, and every offset stays as it is.
	brace := func(sign string, l lang.Lexeme) string {
		return (sign + strings.Repeat(" ", len(l.Text)))[:len(l.Text)]
	}
	open, end := c.text.open, c.text.end
	code := strings.ReplaceAll(file.Text[open.End():end.Offset], `\"`, ` "`)
	opened := Read(file.Path, file.Text[:open.Offset]+brace("{", open)+code+brace("}", end)+file.Text[end.End():])
	opened.Text = file.Text
	return s.cursor(opened, offset)
}

func (s *Script) cursor(file *File, offset int) Cursor {
	c := Cursor{Word: file.wordAt(offset), script: s, file: file, offset: offset}
	c.index = firstFrom(file.lexemes, c.Word.Start)
	for c.Word.Start < c.Word.End && file.lexeme(c.index).End() == c.Word.Start { // past the empty ones
		c.index++
	}
	c.scope = file.scopes[0]
	for _, inner := range file.scopes {
		if inner.Holds(c.Word.Start) {
			c.scope = inner
		}
	}
	for _, l := range file.literals {
		if l.inside().Holds(offset) {
			c.text = l
		}
	}
	if c.text != nil && c.text.open.Kind == lang.LexCode {
		c.text = nil
	}
	return c
}

// substitutes reports whether a name at this place in text would be substituted.
func (c Cursor) substitutes() bool {
	before := c.file.Text[:c.Word.Start]
	dollars := len(before) - len(strings.TrimRight(before, "$"))
	return dollars%2 == 1 || c.file.is(c.index-1, ".") && c.file.lexeme(c.index-1).End() == c.Word.Start
}

// inProse reports whether the place is in a comment, or in text that is only text.
func (c Cursor) inProse() bool {
	above := c.file.comments[:firstFrom(c.file.comments, c.offset)]
	if len(above) > 0 {
		last := above[len(above)-1]
		if c.offset < last.End() || c.offset == last.End() && !strings.HasSuffix(last.Text, "*/") {
			return true
		}
	}
	return c.text != nil && !c.substitutes()
}

// takesCode reports whether the place is in an argument that is run as code in this script.
func (c Cursor) takesCode() bool {
	site := c.call()
	if site == nil {
		return false
	}
	if c.file.is(site.callee, "eval") {
		return true
	}
	callee, active := c.Call()
	return callee != nil && callee.File == nil && active < len(callee.Params) && callee.Params[active] == "code"
}

// qualifier gives the names before the word in "a.b.word". They are nil after a dot that follows no name.
func (c Cursor) qualifier() (path []string, isMember bool) {
	// A dot that ends a line is unfinished, and one in text may end a sentence.
	joins := func(dot, name int) bool {
		return c.file.is(dot, ".") && strings.Trim(c.file.Text[min(name, c.file.lexeme(dot).End()):name], " ") == ""
	}
	for i, name := c.index-1, c.Word.Start; joins(i, name); i, name = i-2, c.file.lexeme(i-1).Offset {
		if c.file.lexeme(i-1).Kind != lang.LexName && !c.file.is(i-1, "this") {
			return nil, true
		}
		path = append(path, c.file.lexeme(i-1).Text)
	}
	slices.Reverse(path)
	return path, path != nil
}

// declared gives the symbol whose declaration names it here, or nil.
func (c Cursor) declared() *Symbol {
	for _, s := range slices.Concat(c.scope.symbols, c.file.Symbols()) {
		if s.At == c.Word {
			return s
		}
	}
	return nil
}

// Meanings gives what the word refers to. For a member of a value whose class is not in sight, there may be several.
func (c Cursor) Meanings() []*Symbol {
	word := c.file.lexeme(c.index)
	if declared := c.declared(); declared != nil {
		return []*Symbol{declared}
	}
	if word.Kind != lang.LexName || spanOf(word) != c.Word {
		return nil
	}
	if c.file.is(c.index+1, ":") && c.file.is(c.index-1, "(", ",", "[") { // an option or a key
		callee, _ := c.Call()
		if callee != nil && c.startsArgument() && slices.Contains(callee.Params, word.Text+":") {
			return []*Symbol{callee}
		}
		return nil
	}
	if c.file.is(c.index+1, "::") {
		word.Text = EncoderPrefix + word.Text
	}
	path, isMember := c.qualifier()
	if path != nil || !isMember {
		symbol := (&search{Script: c.script}).resolve(c.file, c.scope, word.Offset, append(path, word.Text))
		if symbol != nil {
			return []*Symbol{symbol}
		}
	}
	if isMember {
		return c.script.anyMembers(word.Text)
	}
	return nil
}

// EncoderPrefix begins the name of the function that "name::" calls.
const EncoderPrefix = "encode_"

// call gives the innermost call around the place, within its function.
func (c Cursor) call() (site *call) {
	body := c.scope
	for body.owner == nil && body.outer != nil {
		body = body.outer
	}
	for _, around := range c.file.calls {
		if around.Holds(c.Word.Start) && around.Start >= body.Start {
			site = around
		}
	}
	return site
}

// argument gives the index of the argument that the place is in.
func (c Cursor) argument(site *call) int {
	after := slices.IndexFunc(site.args, func(a argument) bool { return a.start > c.offset })
	if after < 0 {
		after = len(site.args)
	}
	return after - 1
}

func (c Cursor) startsArgument() bool {
	site := c.call()
	return site != nil && c.index > 0 && site.args[c.argument(site)].start == c.file.lexeme(c.index-1).End()
}

// Call gives the function among whose arguments the place is, or nil, and the index of
// the parameter that is being given. That is past the last if the function has none for it.
func (c Cursor) Call() (callee *Symbol, active int) {
	site := c.call()
	if site == nil {
		return nil, 0
	}
	meanings := c.script.cursor(c.file, c.file.lexemes[site.callee].Offset).Meanings()
	if len(meanings) > 0 {
		callee = meanings[0]
	}
	if callee != nil && callee.Kind == Object {
		callee = named((&search{Script: c.script}).members(callee), "init")
	}
	if callee == nil || callee.Params == nil {
		return nil, 0
	}
	current := c.argument(site)
	name, position := site.args[current].name, 0
	for _, earlier := range site.args[:current] {
		if earlier.name == "" {
			position++
		}
	}
	for i, param := range callee.Params {
		isOption, takesNamed := strings.HasSuffix(param, ":"), param[0] == '%'
		switch {
		case name != "":
			if param == name+":" || takesNamed {
				return callee, i
			}
		case isOption:
			if !c.gives(site, param) && strings.HasPrefix(param, c.file.Text[c.Word.Start:c.offset]) {
				return callee, i
			}
		case i == position, takesNamed, param[0] == '@', strings.HasSuffix(param, "..."):
			return callee, i
		}
	}
	return callee, len(callee.Params)
}

// gives reports whether another argument of the call gives an option.
func (c Cursor) gives(site *call, option string) bool {
	current := site.args[c.argument(site)]
	return slices.ContainsFunc(site.args, func(a argument) bool { return a != current && a.name+":" == option })
}

// Choices are what may be typed at a cursor.
type Choices struct {
	// Options are those of the call that it does not give yet, with their colons.
	Options []string
	// Symbols are in the order of their nearness.
	Symbols []*Symbol
	// Members are those that the script uses of a value whose class is not in sight.
	Members []string
	// InCode says that keywords and encoders fit too.
	InCode bool
}

// Choices gives all that fits the place, whatever has been typed of the word.
func (c Cursor) Choices() (choices Choices) {
	if c.inProse() || c.declared() != nil || c.file.is(c.index-1, "var", "static", "function", "method", "object", "foreach") {
		return choices
	}
	s := &search{Script: c.script}
	path, isMember := c.qualifier()
	if isMember {
		if path != nil {
			choices.Symbols = nearest(s.members(s.resolve(c.file, c.scope, c.offset, path)))
		}
		if path != nil && len(choices.Symbols) == 0 {
			choices.Members = c.usedMembers(path[len(path)-1])
		}
		return choices
	}
	wantsClass := c.file.is(c.index-1, "new", "catch")
	choices.InCode = c.text == nil && !wantsClass
	choices.Symbols = slices.DeleteFunc(nearest(s.visible(c.file, c.scope, c.offset)), func(s *Symbol) bool {
		return wantsClass && s.Kind != Object || c.text != nil && s.Params != nil
	})
	callee, _ := c.Call()
	if callee != nil && c.startsArgument() {
		site := c.call()
		choices.Options = slices.DeleteFunc(slices.Clone(callee.Params), func(p string) bool { return !strings.HasSuffix(p, ":") || c.gives(site, p) })
	}
	return choices
}

// usedMembers lists the names that follow "owner." elsewhere in the script.
func (c Cursor) usedMembers(owner string) (names []string) {
	for _, f := range c.script.Files {
		for i, l := range f.lexemes {
			member := f.lexeme(i + 2)
			isHere := f.Path == c.file.Path && member.Offset == c.Word.Start
			if l.Text == owner && f.is(i+1, ".") && member.Kind == lang.LexName && member.Offset == l.End()+1 && !isHere {
				names = append(names, member.Text)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
