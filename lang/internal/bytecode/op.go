package bytecode

// An Instr is one instruction. Its opcode says what X, A, B and C mean.
type Instr struct {
	Op   Op
	X    uint8
	A    uint16
	B, C int32
}

// An Op is an opcode.
type Op uint8

// The opcodes. A, B and C stand for the registers that they number, and #B or
// #C for the number itself.
//
// "var" is the variable that X, B and C give; see [InCell]. "B[C]" is a member;
// see [KeyConst]. To box is to make a variable or member hold a container, so
// that an entry can be written in it. To share is to read, after putting a
// placeholder in the place of undef, so that a callee can fill it.
const (
	Move      Op = iota // A = B
	LoadUndef           // A = undef
	LoadInt             // A = #B
	LoadConst           // A = constant #B
	LoadThis            // A = this; X may be Quiet
	Share               // A = share B
	NewCell             // A = a cell that holds A if X is 1, or else is not yet declared
	NewScope            // open the scope in which eval and import declare names

	GetVar      // A = var
	SetVar      // var = A
	BoxVar      // A = box var
	ShareVar    // A = share var
	DeclaredVar // A = declared var
	DeleteVar   // delete var

	GetMember      // A = B[C]
	SetMember      // box B; B[C] = A
	BoxMember      // box B; A = box B[C]
	ShareMember    // A = share B[C]
	DeclaredMember // A = declared B[C]
	DeleteMember   // delete B[C]

	NewTable  // A = []
	Push      // box A; push A, B; or unshift if X is 1
	Spread    // add the values of B to A; with their keys if X is 1
	Neighbour // A = next B, C; or prev if X is 1

	Add     // A = B + C; for these four X is the operator too, as for Arith
	Sub     // A = B - C
	Mul     // A = B * C
	Mod     // A = B % C
	AddInt  // A = B + #C; likewise
	SubInt  // A = B - #C
	ModInt  // A = B % #C, where #C is above zero
	Arith   // A = B op C, where X is a Family and an operator
	Compare // A = B op C, where X is a Family and a relation
	Concat  // A = B ~ C
	Same    // A = B ^== C
	Unary   // A = op B, where X is the operator

	Jump           // go to #C
	JumpIf         // go to #C if A is true, or false if X is Negated
	JumpCompare    // go to #C if A op B, where X is as for Compare, and may be Negated
	JumpCompareInt // likewise for A op #B
	ForStart       // start to walk A, in the registers from A on; see ForTable
	ForNext        // go to #C if the walk at A has another key, or if X is 1 value
	ForRound       // A = $[, $] or $# of the walk at B, as X is that character

	Closure    // A = function #B
	Call       // A = A(the #B registers after A); X holds call flags
	CallName   // likewise for the function that is found under name #C
	CallMember // likewise for the member of A under constant #C
	New        // likewise for new A(...)
	Eval       // A = eval the register after A
	Return     // return A
	Exit       // end the task

	Class     // this = a class named by constant #B, with parent A; a global one if X is 1
	Define    // this[constant #B] = A; a static member if X is 1
	JumpKept  // go to #C if this is being upgraded and has constant #B
	Import    // declare the entries of A as variables, or as members of this if X is 1
	EndGlobal // return, if an upgrade is running this one declaration

	Match // match A against the pattern after A, with the flags #B; see MatchAll
	Throw // throw A
	Print // debug, warning or panic A, as X says
	Pause // a statement begins, for tests and coverage; X is 1 if it does nothing itself

	opCount
)

// X of an instruction on a variable. C is always the variable's name. A cell
// whose variable is not declared defers to the lookup by name.
const (
	ByName    = 0
	InCell    = 1 // the cell is in register B
	InUpvalue = 2 // the cell is upvalue #B
	WhereMask = 3
	Declare   = 4 // SetVar declares the variable
	Quiet     = 8 // what is not there is undef, and no error
)

// X of an instruction on a member, which may also be Quiet. Only a member that
// was written with a dot is not.
const (
	KeyConst = 1 // the key is constant #C
	Boxed    = 2 // the container is boxed already; Push has this flag too
)

// X of arithmetic and comparisons is a family with an operator or a relation.
const (
	Dynamic    = 0 << 4
	Integer    = 1 << 4
	Float      = 2 << 4
	String     = 3 << 4
	Object     = 4 << 4
	FamilyMask = 7 << 4
	Negated    = 1 << 7

	OperatorMask = 7
)

// The arithmetic operators.
const (
	Plus = iota
	Minus
	Times
	Divide
	Remainder
	Power
)

// A relation is the set of orders for which it holds.
const (
	Less = 1 << iota
	Equal
	Greater
)

// X of Unary.
const (
	Negate = iota
	ToNumber
	Not
	ToInt
	ToFloat
	Defined
	ElementsOf
	LengthOf
	Pop
	Shift
	Copy
)

// X of a call.
const (
	// PassThis gives the callee the caller's this.
	PassThis = 1 << iota
	// ListedArgs makes the first argument a list of the positional ones.
	ListedArgs
	// NamedArgs makes the last argument a table of the named ones.
	NamedArgs
	// Outermost marks a call of evaluated text that is in no other's arguments.
	Outermost
)

// X of Print.
const (
	PrintDebug = iota
	PrintWarning
	PrintPanic
)

// The registers of a foreach, counted from the first.
const (
	ForTable = iota
	ForKeys  // a list of the keys at the start, or the first of a run of integers
	ForCount
	ForPosition
	ForRounds
	ForItem
	ForRegisters
)

// The flags of Match. It leaves its result in A, and the captures of the last
// match, or undef, in the next register.
const (
	MatchAll      = 1 << iota // g
	MatchArray                // A
	MatchSplit                // S
	MatchNumbered             // N
	MatchNamed                // P
	MatchAround               // keep $- and $+
	// MatchReplace puts a list in the next register instead: the text before
	// each match and then its captures, and last the text that is left.
	MatchReplace
	MatchIgnoreCase // i
	MatchMultiline  // m
	MatchDotAll     // s
	MatchExtended   // x
)

// An operand is the kind of thing that B or C numbers.
type operand uint8

const (
	unused operand = iota
	register
	number
	constant
	name
	target
	function
	arguments // how many registers follow A
	cell      // as X says
	key       // as X says
)

// A shape says which operands an opcode has.
type shape struct {
	a    int // how many registers, from A on
	b, c operand
}

var shapes = [opCount]shape{
	Move: {1, register, unused}, LoadUndef: {a: 1}, LoadInt: {1, number, unused}, LoadConst: {1, constant, unused},
	LoadThis: {a: 1}, Share: {1, register, unused}, NewCell: {a: 1}, NewScope: {},

	GetVar: {1, cell, name}, SetVar: {1, cell, name}, BoxVar: {1, cell, name}, ShareVar: {1, cell, name},
	DeclaredVar: {1, cell, name}, DeleteVar: {0, cell, name},

	GetMember: {1, register, key}, SetMember: {1, register, key}, BoxMember: {1, register, key},
	ShareMember: {1, register, key}, DeclaredMember: {1, register, key}, DeleteMember: {0, register, key},

	NewTable: {a: 1}, Push: {1, register, unused}, Spread: {1, register, unused}, Neighbour: {1, register, register},

	Add: {1, register, register}, Sub: {1, register, register}, Mul: {1, register, register}, Mod: {1, register, register},
	AddInt: {1, register, number}, SubInt: {1, register, number}, ModInt: {1, register, number},
	Arith: {1, register, register}, Compare: {1, register, register}, Concat: {1, register, register},
	Same: {1, register, register}, Unary: {1, register, unused},

	Jump: {0, unused, target}, JumpIf: {1, unused, target}, JumpCompare: {1, register, target},
	JumpCompareInt: {1, number, target}, ForStart: {a: ForRegisters}, ForNext: {ForRegisters, unused, target},
	ForRound: {1, register, unused},

	Closure: {1, function, unused}, Call: {1, arguments, unused}, CallName: {1, arguments, name},
	CallMember: {1, arguments, constant}, New: {1, arguments, unused}, Eval: {a: 2}, Return: {a: 1}, Exit: {},

	Class: {1, constant, unused}, Define: {1, constant, unused}, JumpKept: {0, constant, target}, Import: {a: 1},
	EndGlobal: {},

	Match: {2, number, unused}, Throw: {a: 1}, Print: {a: 1}, Pause: {},
}

// operands gives the kinds of B and C, with those that depend on X settled.
// An upvalue is left as cell.
func (in Instr) operands() (b, c operand) {
	b, c = shapes[in.Op].b, shapes[in.Op].c
	switch {
	case b == cell && in.X&WhereMask == ByName:
		b = unused
	case b == cell && in.X&WhereMask == InCell:
		b = register
	case c == key && in.X&KeyConst != 0:
		c = constant
	case c == key:
		c = register
	}
	return b, c
}

// UsesA reports whether A is a register.
func (in Instr) UsesA() bool { return shapes[in.Op].a > 0 }

// ends reports whether control never passes to the next instruction.
func (in Instr) ends() bool {
	return in.Op == Jump || in.Op == Return || in.Op == Exit || in.Op == Throw
}
