package flowtest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bose-workflow/bose/internal/engine"
	"github.com/bose-workflow/bose/internal/ops/scripts"
	"github.com/bose-workflow/bose/lang"
)

func hasSuffix(name, suffix string) bool { return strings.HasSuffix(strings.ToLower(name), suffix) }

// hidden is true of the files that editors and version control keep for themselves.
func hidden(name string) bool { return strings.HasPrefix(name, ".") }

// find lists each test file once, by the path that the user would type.
func (s *suite) find(paths []string) (files []string, err error) {
	seen := map[string]bool{}
	for _, path := range paths {
		found, err := s.findUnder(path)
		if err != nil {
			return nil, err
		}
		for _, file := range found {
			absolute, err := filepath.Abs(s.path(file))
			if err != nil {
				return nil, err
			}
			if !seen[absolute] {
				files, seen[absolute] = append(files, file), true
			}
		}
	}
	return files, nil
}

func (s *suite) findUnder(path string) (files []string, err error) {
	info, err := os.Stat(s.path(path))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no file or folder %s", path)
	case err != nil:
		return nil, err
	case !info.IsDir() && hasSuffix(path, fileSuffix):
		return []string{filepath.Clean(path)}, nil
	case !info.IsDir():
		return nil, fmt.Errorf("%s is not a test file: its tests belong in %s", path, strings.TrimSuffix(path, filepath.Ext(path))+fileSuffix)
	}
	names, err := scripts.FilesUnder(s.path(path))
	for _, name := range names {
		if hasSuffix(name, fileSuffix) {
			files = append(files, filepath.Join(path, name))
		}
	}
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("there is no *%s file under %s", fileSuffix, path)
	}
	return files, err
}

// A folder is the workflows that lie beside a test file.
type folder struct {
	dir     string // absolute
	scripts []*engine.Script
	broken  []string // why each of the others is not registered
}

// folderOf compiles the workflows beside a test file, once for all its tests.
func (s *suite) folderOf(file string) (*folder, error) {
	dir, err := filepath.Abs(filepath.Dir(s.path(file)))
	if err != nil {
		return nil, err
	}
	if f := s.folders[dir]; f != nil {
		return f, nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	f := &folder{dir: dir}
	compiler := engine.New(s.Settings, nil, engine.Options{})
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || hidden(name) || !hasSuffix(name, ".spl") || hasSuffix(name, fileSuffix) {
			continue
		}
		script, err := s.compileWorkflow(compiler, filepath.Join(dir, name))
		if err != nil {
			f.broken = append(f.broken, fmt.Sprintf("%s is not registered: %v", name, err))
			s.Warn(f.broken[len(f.broken)-1])
		} else if script != nil {
			f.scripts = append(f.scripts, script)
			for _, warning := range script.Warnings {
				s.Warn(warning)
			}
		}
	}
	s.folders[dir] = f
	return f, nil
}

// compileWorkflow gives nil for a sound file that is no workflow, such as one that others load.
func (s *suite) compileWorkflow(compiler *engine.Engine, path string) (*engine.Script, error) {
	text, err := scripts.ReadSource(s.Settings, path)
	if err != nil {
		return nil, err
	}
	script, err := compiler.Compile(scripts.Checker{Settings: s.Settings, Encoding: s.Encoding}.Source(path, text))
	if _, faulty := errors.AsType[*lang.Diagnostic](err); faulty {
		return nil, err
	}
	return script, nil
}
