package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/lang"
)

// Source is a script to compile.
type Source struct {
	// Path gives the script its name, and says where its other files are.
	Path string
	Text []byte
	// Encoding is that of files with no #encoding line; "" is UTF-8.
	Encoding string
	// ReadFile reads the files that the script loads. Nil reads the disk.
	ReadFile func(path string) ([]byte, error)
	// CheckCall, if set, turns on [lang.Options.Check], and adds to its checks.
	CheckCall func(*lang.CallSite)
}

// ErrNoMain is in the error of [Engine.Compile] for a sound file that is no workflow.
var ErrNoMain = errors.New("has no main")

// Script is a compiled workflow.
type Script struct {
	Name     string
	Bytecode []byte
	// Hash is the same for the same text, however its files were saved.
	Hash     string
	Sources  []model.SourceFile
	Warnings []string
}

// Compile compiles a workflow, which must have a main. The error for a fault in
// the text is a [*lang.Diagnostic].
func (e *Engine) Compile(src Source) (*Script, error) {
	name := filepath.Base(src.Path)
	if err := model.CheckID("script name", name); err != nil {
		return nil, err
	}
	program, warnings, err := lang.Compile(name, src.Text, e.CompileOptions(src))
	if err != nil {
		return nil, err
	}
	if !program.Defines(model.MainSubprocess) {
		return nil, fmt.Errorf("%s %w: add DEFINE_SUBPROCESS main() { ... }, or run a plain program with bose exec", name, ErrNoMain)
	}
	script := &Script{Name: name, Bytecode: program.Marshal(), Hash: hashSources(program.Sources())}
	for _, source := range program.Sources() {
		script.Sources = append(script.Sources, model.SourceFile(source))
	}
	for _, warning := range warnings {
		script.Warnings = append(script.Warnings, warning.Error())
	}
	return script, nil
}

func hashSources(sources []lang.Source) string {
	hash := sha256.New()
	for _, source := range sources {
		_, _ = fmt.Fprintf(hash, "%q %d\n%s", source.Name, len(source.Text), source.Text) // a hash never fails
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// CompileOptions gives the library, limits and search for files with which
// [Engine.Compile] compiles src.
func (e *Engine) CompileOptions(src Source) lang.Options {
	options := e.languageOptions()
	options.Encoding, options.Check, options.CheckCall = src.Encoding, src.CheckCall != nil, src.CheckCall
	read := src.ReadFile
	if read == nil {
		read = e.ReadFile
	}
	options.ReadFile = func(name string) ([]byte, error) {
		if filepath.IsAbs(name) {
			return read(name)
		}
		beside := filepath.Dir(src.Path)
		for _, dir := range []string{beside, filepath.Join(beside, "lib"), filepath.Join(e.config.Home, "scripts", "lib")} {
			if text, err := read(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) {
				return text, err
			}
		}
		return nil, fs.ErrNotExist
	}
	return options
}

// ReadFile reads no more than the compiler needs to see that a file is too large.
func (e *Engine) ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, int64(e.config.Limits.Script)+1))
}

func (e *Engine) languageOptions() lang.Options {
	limits := e.config.Limits
	return lang.Options{Library: e.library, ReservedPrefix: "flow_", MaxSize: limits.Script, MaxNesting: limits.Nesting}
}

// Load makes a program of a [Script]'s bytecode. It calls sources only if a process is upgraded or moved.
func (e *Engine) Load(bytecode []byte, sources func() ([]model.SourceFile, error)) (*lang.Program, error) {
	options := e.languageOptions()
	options.Sources = func() (texts []lang.Source, err error) {
		files, err := sources()
		for _, file := range files {
			texts = append(texts, lang.Source(file))
		}
		return texts, err
	}
	return lang.Load(bytecode, options)
}

// CheckCode says why code cannot be run as a request.
func (e *Engine) CheckCode(code string) error { return lang.Check(code, e.languageOptions()) }
