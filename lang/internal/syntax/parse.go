package syntax

// The limits that hold where [Options] names none.
const (
	DefaultMaxSize    = 4 << 20
	DefaultMaxNesting = 1000
)

// Options say how to read a source text. The zero value suits an eval text.
type Options struct {
	// Encoding names the encoding of files that have no #encoding line, such
	// as "shift_jis". Empty means UTF-8.
	Encoding string
	// ReadFile reads a file that load or #file-as-* names. It is given the
	// name as the script wrote it (load tries "x.spl", then "mod_x.spl"), and
	// searches where it likes. If there is no such file, its error must match
	// [io/fs.ErrNotExist]. Nil forbids reading files.
	ReadFile func(name string) ([]byte, error)
	// MaxSize limits the bytes of source text, counting files and macros each
	// time they are used.
	MaxSize int
	// MaxNesting limits how deep constructs nest, and so the depth of the tree.
	MaxNesting int
}

// Parse parses the script src, whose messages call it name. Any error is an
// [*Error].
func Parse(name, src string, opts Options) (*Program, error) {
	return nil, Errorf(Pos{File: newFile(name, src)}, "the parser is not available in this build")
}
