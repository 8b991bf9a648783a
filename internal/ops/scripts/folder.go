package scripts

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/engine"
)

const (
	suffix     = ".spl"
	testSuffix = "_test.spl"
	// libraryFolder is where load looks after the script's own folder.
	libraryFolder = "lib"
)

func hasSuffix(name, suffix string) bool { return strings.HasSuffix(strings.ToLower(name), suffix) }

// FilesUnder lists the *.spl files in and below a folder, by their paths from it.
// It passes over hidden files and folders, such as those of editors and version control.
func FilesUnder(folder string) (files []string, err error) {
	err = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		switch hidden := name != "." && strings.HasPrefix(filepath.Base(name), "."); {
		case err != nil:
			return fmt.Errorf("cannot look for scripts under %s: %w", folder, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() && hasSuffix(name, suffix):
			files = append(files, name)
		}
		return nil
	})
	return files, err
}

// IsFolder reports whether path names a folder.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// A candidate is a file that may be a workflow.
type candidate struct {
	path   string
	folder string // in which it was found, or "" if it was named itself
	script *Script
	err    error
}

// CompileAll compiles files, and the workflows in and below folders. Its error tells of every
// fault in every file, and comes with the scripts that have none.
func (c Checker) CompileAll(paths []string) ([]*Script, error) {
	files, err := candidates(paths)
	if err != nil {
		return nil, err
	}
	others := c.Scripts
	c.Scripts = func() (names []string) {
		for _, file := range files {
			names = append(names, filepath.Base(file.path))
		}
		if others != nil {
			names = append(names, others()...)
		}
		return names
	}
	loaded := map[string]bool{}
	for _, file := range files {
		c.compileCandidate(file, loaded)
	}
	var compiled []*Script
	var failures []error
	first, hasWorkflow := map[string]*Script{}, map[string]bool{}
	for _, file := range files {
		// A part of another script need not compile by itself.
		if file.folder != "" && (errors.Is(file.err, engine.ErrNoMain) || file.err != nil && loaded[file.path]) {
			continue
		}
		hasWorkflow[file.folder] = true
		switch script := file.script; {
		case file.err != nil:
			failures = append(failures, file.err)
		case first[script.Name] == nil:
			compiled, first[script.Name] = append(compiled, script), script
		case first[script.Name].Hash != script.Hash:
			failures = append(failures, fmt.Errorf("%s is the second file named %s, and would replace the first: rename one", file.path, script.Name))
		}
	}
	for _, path := range paths {
		if IsFolder(path) && !hasWorkflow[path] {
			failures = append(failures, fmt.Errorf("there is no workflow under %s: that is a *%s file with a main, outside lib and not a test", path, suffix))
		}
	}
	return compiled, errors.Join(failures...)
}

// candidates lists the files that were named, and those of the folders that are neither tests nor in a lib.
func candidates(paths []string) (files []*candidate, err error) {
	for _, path := range paths {
		if !IsFolder(path) {
			files = append(files, &candidate{path: path})
			continue
		}
		names, err := FilesUnder(path)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if !hasSuffix(name, testSuffix) && !slices.Contains(strings.Split(name, "/"), libraryFolder) {
				files = append(files, &candidate{path: filepath.Join(path, name), folder: path})
			}
		}
	}
	return files, nil
}

// compileCandidate fills in the file's script or error, and notes the paths of the files that it loads.
func (c Checker) compileCandidate(file *candidate, loaded map[string]bool) {
	text, err := ReadSource(c.Settings, file.path)
	if err != nil {
		file.err = err
		return
	}
	source := c.Source(file.path, text)
	source.ReadFile = func(path string) ([]byte, error) {
		loaded[path] = true
		return c.compiler().ReadFile(path)
	}
	file.script, file.err = c.compiler().Compile(source)
}
