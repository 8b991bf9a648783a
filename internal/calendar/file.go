package calendar

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/bose-workflow/bose/internal/charset"
)

// The endings of calendar files. A .csv or an .ics only lists holidays.
const (
	cnfSuffix = ".cnf"
	csvSuffix = ".csv"
	icsSuffix = ".ics"
)

const maxFileSize = 1 << 20

// suffixes is in the order in which files of one name hide each other.
var suffixes = []string{cnfSuffix, csvSuffix, icsSuffix}

func suffixOf(path string) string { return strings.ToLower(filepath.Ext(path)) }

func hasCalendarSuffix(path string) bool { return slices.Contains(suffixes, suffixOf(path)) }

// readText reads a calendar file in the named encoding, or in UTF-8 for "". A byte
// order mark outranks the name. Bytes that are not UTF-8 become U+FFFD.
func readText(path, encodingName string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if err != nil {
		return "", err
	}
	if len(content) > maxFileSize {
		return "", fmt.Errorf("%s is larger than %d bytes", path, maxFileSize)
	}
	encoding, err := charset.Declared(encodingName)
	if err != nil {
		return "", err
	}
	text, err := encoding.Decode(string(content))
	if err != nil {
		return "", fmt.Errorf("%s: %w: name its encoding with --encoding, or leave that out for UTF-8", path, err)
	}
	return strings.ToValidUTF8(text, "\ufffd"), nil
}

var errEncoding = errors.New("the line is not in the encoding that it was read in, which is UTF-8 unless named: " +
	"save the file as UTF-8, or convert it with bose calendar import FILE --encoding shift_jis")

// parseFile reads the text of a calendar file, by the ending of its path.
func parseFile(path, text string) (*cnf, error) {
	f := &cnf{path: path, blank: strings.TrimSpace(text) == ""}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	for i, line := range strings.Split(text, "\n") {
		isComment := strings.HasPrefix(strings.TrimSpace(line), "#")
		if !isComment && strings.ContainsAny(line, "\ufffd\x00") {
			return nil, f.errorAt(i+1, errEncoding)
		}
	}
	switch suffixOf(path) {
	case csvSuffix:
		return f, f.readCSV(text)
	case icsSuffix:
		return f, f.readICS(text)
	}
	return f, f.readCnf(text)
}

// Import checks a calendar file, and puts it into the folder as UTF-8, under a
// name. It overwrites a file only if replace is set.
func (s *Set) Import(path, name string, replace bool) (*Calendar, error) {
	switch {
	case !hasCalendarSuffix(path):
		return nil, fmt.Errorf("%s is no calendar file: its name must end in %s", path, strings.Join(suffixes, ", "))
	case name == "" || name[0] == '.' || IsPath(name):
		return nil, fmt.Errorf("%q cannot name a calendar: leave out any folder, leading dot and ending", name)
	}
	text, err := readText(path, s.settings.Encoding)
	if err != nil {
		return nil, fmt.Errorf("cannot read the calendar: %w", err)
	}
	target := filepath.Join(s.settings.Dir, name+suffixOf(path))
	files, err := s.filesNamed(name)
	switch {
	case err != nil:
		return nil, err
	case len(files) > 0 && suffixOf(files[0]) != suffixOf(path):
		return nil, fmt.Errorf("the calendar %q is already %s: import it under another name, which a .cnf can give as its Base", name, files[0])
	case len(files) > 0 && !replace:
		return nil, fmt.Errorf("the calendar %q is already %s: give --replace, or another name", name, files[0])
	case len(files) > 0:
		target = files[0]
	}
	if _, err := s.build(path, text, []string{target}); err != nil {
		return nil, err
	}
	if err := writeWhole(target, text); err != nil {
		return nil, err
	}
	return s.Calendar(name)
}

// writeWhole writes a file under another name and renames it, so that a running dispatcher never reads a part of it.
func writeWhole(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(path, []byte(text), 0o644, renameio.WithTempDir(filepath.Dir(path)), renameio.IgnoreUmask())
}
