package bytecode

// Unit is the compiled form of a script or of one evaluated text.
type Unit struct{}

// Func is one compiled function.
type Func struct{}
