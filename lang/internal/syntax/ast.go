// Package syntax turns SPL source text into a tree.
//
// The tree is small because the parser lowers the sugar: substitutions,
// here-documents and "~" become [Concat]; templates become [Template] and
// [Emit]; switch becomes [If]; enc::v becomes a [Call] of encode_enc; macros,
// pragmas and load leave no trace but the statements they stand for.
//
// A tree that [Parse] returns is safe to walk by recursion, since its depth is
// limited. Every assignment has a target that can be assigned, every break and
// continue has a loop, and every pattern without substitutions compiles.
// Resolving names and labels is left to the compiler.
package syntax

// A Program is a parsed script or eval text.
type Program struct {
	// Body holds the top-level statements, those of loaded files included.
	Body []Stmt
	// Files are the sources used: the main text, then each file that was read.
	Files []*File
	// Errors are the faults that [Options.Recover] passed over. Body lacks their statements.
	Errors []*Error
}

// A Node is an [Expr] or a [Stmt]. All nodes are pointers.
type Node interface{ Position() Pos }

// An Expr is a node that gives a value.
type Expr interface {
	Node
	expr()
}

// A Stmt is a node that is run for its effect.
type Stmt interface {
	Node
	stmt()
}

// Literals and names.
type (
	// IntLit is an integer. A minus sign before a number is folded into it.
	IntLit struct {
		Pos
		Value int64
	}

	// DecimalLit is a number with a point or an exponent, or a whole one past 64 bits.
	DecimalLit struct {
		Pos
		Value string
	}

	// StringLit is constant text, with its escapes resolved.
	StringLit struct {
		Pos
		Value string
	}

	// Undef is the word undef.
	Undef struct{ Pos }

	// This is the word this.
	This struct{ Pos }

	// Ident is a name.
	Ident struct {
		Pos
		Name string
	}

	// Capture reads a part of the current function's last pattern match. Name
	// is a group's number ("0", "1", ...) or name, "-" for the text before the
	// match, or "+" for the text after it.
	Capture struct {
		Pos
		Name string
	}

	// Round asks about the round of the innermost foreach. What is '[' for
	// "is it the first", ']' for "is it the last" and '#' for its number.
	Round struct {
		Pos
		What byte
	}

	// ArrayLit is [a, k: b, e => c].
	ArrayLit struct {
		Pos
		Elems []Elem
	}

	// FuncLit is a function or method. Name is empty for an anonymous one.
	FuncLit struct {
		Pos
		Name   string
		Method bool
		Params []*Ident
		Rest   *Ident // @rest, or nil
		Named  *Ident // %named, or nil
		Body   []Stmt
	}
)

// An Elem is one entry of an [ArrayLit].
type Elem struct {
	Key   Expr // nil for the next integer key
	Value Expr
}

// Text.
type (
	// Concat joins the text of its one or more parts, and always gives text.
	Concat struct {
		Pos
		Parts []Expr
	}

	// Template runs Body in a scope of its own, and gives all the text that
	// its [Emit] statements add. No break or continue leaves it; a return does
	// what it would do beside the template.
	Template struct {
		Pos
		Body []Stmt
	}

	// Inline is "$( ... )" or <spl:code>. It runs Body at once, in a scope of
	// its own, and gives what a return in it gives, or else undef. It sees the
	// surrounding variables, this and captures. No break or continue leaves it.
	Inline struct {
		Pos
		Body []Stmt
	}

	// Match is X =~ /re/, s/re/text/ or e/re/ expr, or the same with !~.
	Match struct {
		Pos
		X       Expr // can be assigned if there is a Replace and no flag R
		Negate  bool // written !~
		Pattern Expr // a *StringLit, or a *Concat if it has substitutions
		// Flags holds letters of "gimsxRASNPIEL", each at most once. R comes
		// only with a Replace; A and S only without one, and not together.
		Flags string
		// Replace is evaluated for each match, with its captures set, and takes
		// its place. It is nil for a plain match.
		Replace Expr
		// Imports are the named groups that flag I declares as variables.
		Imports []*Ident
	}
)

// Paths and calls. The targets of assignments are [Ident], [Member] and [Index].
type (
	// Member is X.Name. Its position is that of the name.
	Member struct {
		Pos
		X    Expr
		Name string
	}

	// Index is X[Key] or X.[Key].
	Index struct {
		Pos
		X, Key Expr
	}

	// Call is Fn(Args), or *Fn(Args) if PassThis is set.
	Call struct {
		Pos
		Fn       Expr
		Args     []Arg
		PassThis bool
	}

	// New is new Class(Args).
	New struct {
		Pos
		Class Expr
		Args  []Arg
	}

	// Eval is eval Text.
	Eval struct {
		Pos
		Text Expr
	}
)

// An Arg is one argument of a call.
type Arg struct {
	Pos   Pos
	Kind  ArgKind
	Name  string // for a NamedArg
	Value Expr
}

// An ArgKind tells how an argument is passed.
type ArgKind uint8

// The kinds of argument.
const (
	PlainArg       ArgKind = iota // v
	NamedArg                      // name: v
	SpreadArg                     // @list
	SpreadNamedArg                // %hash
)

// Operators. The position of an infix node is that of its operator.
type (
	// Unary is a prefix operator, from [Neg] to [Copy].
	Unary struct {
		Pos
		Op Op
		X  Expr
	}

	// Binary is an infix operator, from [Add] to [Or], but never [Cat].
	Binary struct {
		Pos
		Op     Op
		Family Family
		X, Y   Expr
	}

	// Cond is Test ? Then : Else.
	Cond struct {
		Pos
		Test, Then, Else Expr
	}

	// Assign is Target = Value if Op is [Set], and otherwise a compound
	// assignment, with an Op from [Add] to [Cat]. It gives the new value.
	Assign struct {
		Pos
		Op            Op
		Family        Family
		Target, Value Expr
	}

	// IncDec is ++ (Op is [Add]) or -- (Op is [Sub]).
	IncDec struct {
		Pos
		Op      Op
		Postfix bool // gives the old value
		Target  Expr
	}

	// Swap is X <=> Y. Both can be assigned. It gives undef.
	Swap struct {
		Pos
		X, Y Expr
	}

	// Push is push List, Value, or unshift if Front is set. List may be any
	// expression. It gives undef.
	Push struct {
		Pos
		Front       bool
		List, Value Expr
	}

	// Neighbor is next List, Key, or prev if Prev is set.
	Neighbor struct {
		Pos
		Prev      bool
		List, Key Expr
	}
)

// An Op is an operator.
type Op uint8

// The operators.
const (
	Set Op = iota // =

	Add // +
	Sub // -
	Mul // *
	Div // /
	Mod // %
	Pow // **
	Cat // ~, only in ~=

	Eq // ==
	Ne // !=
	Lt // <
	Le // <=
	Gt // >
	Ge // >=

	Same    // ^==
	NotSame // ^!=
	And     // && and
	Or      // || or

	Neg        // -x
	Plus       // +x
	Not        // !x, not x
	ToInt      // #(x)
	ToFloat    // .(x)
	Declared   // declared x, where x is an Ident, Member, Index or This
	Defined    // defined x
	ElementsOf // elementsof x
	LengthOf   // lengthof x
	Pop        // pop x
	Shift      // shift x
	Copy       // a shallow copy: a := b is a = Copy b
)

// A Family tells as what an arithmetic or comparison operator takes its operands.
type Family uint8

// The families.
const (
	Dynamic Family = iota // +  ==
	Integer               // #+ #==
	Float                 // .+ .==
	String                // ~= ~==
	Object                // (+) (==)
)

// Declarations.
type (
	// VarDecl declares one variable; "var a, b;" gives two of them.
	VarDecl struct {
		Pos
		Name   string
		Static bool
		Value  Expr // or nil
	}

	// FuncDecl declares Func under its name.
	FuncDecl struct {
		Pos
		Func *FuncLit
	}

	// ObjectDecl is object Name Parent { Body }.
	ObjectDecl struct {
		Pos
		Name   string
		Parent Expr // an Ident or a chain of Members, or nil
		Body   []Stmt
	}

	// Import is import X.
	Import struct {
		Pos
		X Expr
	}
)

// DeclaredName gives the name that a [VarDecl], [FuncDecl] or [ObjectDecl] declares, and "" for any other node.
func DeclaredName(n Node) string {
	switch n := n.(type) {
	case *VarDecl:
		return n.Name
	case *FuncDecl:
		return n.Func.Name
	case *ObjectDecl:
		return n.Name
	}
	return ""
}

// Simple statements.
type (
	// ExprStmt evaluates X and drops its value.
	ExprStmt struct {
		Pos
		X Expr
	}

	// Emit adds the text of X to the innermost [Template] around it. No
	// function, object or [Inline] stands between the two.
	Emit struct {
		Pos
		X Expr
	}

	// Delete removes Target, an Ident, Member or Index.
	Delete struct {
		Pos
		Target Expr
	}

	// Return is return, with a nil Value if it gives none.
	Return struct {
		Pos
		Value Expr
	}

	// Throw is throw Value.
	Throw struct {
		Pos
		Value Expr
	}

	// Print is debug Value, warning Value or panic Value, as Word says.
	Print struct {
		Pos
		Word  string
		Value Expr
	}

	// Exit is the word exit.
	Exit struct{ Pos }

	// Break leaves the innermost loop.
	Break struct{ Pos }

	// Continue starts the next round of the innermost loop.
	Continue struct{ Pos }

	// Label is "Name:", a statement of its own.
	Label struct {
		Pos
		Name string
	}

	// Goto jumps to a [Label].
	Goto struct {
		Pos
		Name string
	}
)

// Compound statements. Each []Stmt in them is a scope of its own, whether or
// not it was written with braces. The statements of a "{[ ... ]}" group are
// spliced into the list around them.
type (
	// Block is { Body }.
	Block struct {
		Pos
		Body []Stmt
	}

	// If runs the first branch whose test is true, or else Else. A chain of
	// "else if" is one node; a switch is a Block that ends in an If.
	If struct {
		Pos
		Branches []Branch // at least one
		Else     []Stmt
	}

	// Loop is for, while, or (with TestLast) do-while. Init is in a scope that
	// holds the rest. Test and Step may be nil.
	Loop struct {
		Pos
		Init     []Stmt
		Test     Expr
		Step     Expr
		TestLast bool
		Body     []Stmt
	}

	// Foreach is foreach Var (List) Body, or foreach[] if Values is set.
	Foreach struct {
		Pos
		Var    *Ident
		Values bool
		List   Expr
		Body   []Stmt
	}

	// Try is try (Var) { Body Catches }. Var is nil if it was left out.
	Try struct {
		Pos
		Var     *Ident
		Body    []Stmt
		Catches []Catch
	}
)

// A Branch is one arm of an [If].
type Branch struct {
	Test Expr
	Body []Stmt
}

// A Catch is "catch Class: Body".
type Catch struct {
	Class Expr // an Ident or a chain of Members
	Body  []Stmt
}

func (*IntLit) expr()     {}
func (*DecimalLit) expr() {}
func (*StringLit) expr()  {}
func (*Undef) expr()      {}
func (*This) expr()       {}
func (*Ident) expr()      {}
func (*Capture) expr()    {}
func (*Round) expr()      {}
func (*ArrayLit) expr()   {}
func (*FuncLit) expr()    {}
func (*Concat) expr()     {}
func (*Template) expr()   {}
func (*Inline) expr()     {}
func (*Match) expr()      {}
func (*Member) expr()     {}
func (*Index) expr()      {}
func (*Call) expr()       {}
func (*New) expr()        {}
func (*Eval) expr()       {}
func (*Unary) expr()      {}
func (*Binary) expr()     {}
func (*Cond) expr()       {}
func (*Assign) expr()     {}
func (*IncDec) expr()     {}
func (*Swap) expr()       {}
func (*Push) expr()       {}
func (*Neighbor) expr()   {}

func (*VarDecl) stmt()    {}
func (*FuncDecl) stmt()   {}
func (*ObjectDecl) stmt() {}
func (*Import) stmt()     {}
func (*ExprStmt) stmt()   {}
func (*Emit) stmt()       {}
func (*Delete) stmt()     {}
func (*Return) stmt()     {}
func (*Throw) stmt()      {}
func (*Print) stmt()      {}
func (*Exit) stmt()       {}
func (*Break) stmt()      {}
func (*Continue) stmt()   {}
func (*Label) stmt()      {}
func (*Goto) stmt()       {}
func (*Block) stmt()      {}
func (*If) stmt()         {}
func (*Loop) stmt()       {}
func (*Foreach) stmt()    {}
func (*Try) stmt()        {}
