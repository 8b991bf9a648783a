package secret

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/bose-workflow/bose/internal/lazy"
)

// maxFile is the most bytes in a secret's file.
const maxFile = 1 << 20

// A Source is where the values of secrets are: in the environment, or else in a folder.
type Source struct {
	// Env holds NAME=value items that add to the program's own environment.
	Env []string
	// Dir holds a file for each secret, or is "".
	Dir string
}

// CheckName refuses a name that could not be that of a file in [Source.Dir].
// The error does not quote it, in case a value was given for a name.
func CheckName(name string) error {
	if len(name) > 255 || !filepath.IsLocal(name) || name == "." || strings.ContainsAny(name, "/=\x00\r\n") {
		return errors.New(`give the name of an environment variable, or of a file in [secrets] dir with no folder before it, as in secret("API_KEY")`)
	}
	return nil
}

// IsVariable reports whether scripts get an environment variable as a secret:
// its name says that it is one, or it is a URL with a password.
func IsVariable(name, value string) bool {
	name = strings.ToUpper(name)
	holds := func(word string) bool { return strings.Contains(name, word) }
	return value != "" && (slices.ContainsFunc(secretWords, holds) || passwordIn(value) != "")
}

var secretWords = []string{"KEY", "TOKEN", "SECRET", "PASSWORD", "CREDENTIAL"}

// passwordIn gives the password of a URL, or "". Only the user part is parsed,
// since that of a store may go on with several hosts.
func passwordIn(text string) string {
	_, rest, _ := strings.Cut(text, "://")
	at := strings.LastIndexByte(rest, '@')
	if at < 0 {
		return ""
	}
	u, err := url.Parse("//" + rest[:at] + "@host")
	if err != nil {
		return ""
	}
	password, _ := u.User.Password()
	return password
}

// value reads a secret. An empty one counts as missing, since it is what a
// deployment gives for a variable that it lacks.
func (s Source) value(name string) (string, error) {
	if value := s.variable(name); value != "" {
		return value, nil
	}
	if s.Dir == "" || CheckName(name) != nil {
		return "", fmt.Errorf("the secret %s is missing: set that environment variable for the dispatcher, or name a folder in [secrets] dir and put it in a file there", name)
	}
	value, err := s.file(name)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("cannot read the secret %s: %w", name, err)
	case value == "":
		return "", fmt.Errorf("the secret %s is missing: set that environment variable for the dispatcher, or put it in the file %s", name, filepath.Join(s.Dir, name))
	}
	return value, nil
}

func (s Source) variable(name string) string {
	for _, item := range slices.Backward(s.Env) {
		if value, found := strings.CutPrefix(item, name+"="); found {
			return value
		}
	}
	return os.Getenv(name)
}

// file leaves out the byte order mark and the last line ends, which editors add.
func (s Source) file(name string) (string, error) {
	path := filepath.Join(s.Dir, name)
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFile {
		return "", fmt.Errorf("%s is not a plain file of at most %d bytes", path, maxFile)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(content))
	return strings.TrimRight(text, "\r\n"), err
}

// shortestInherited is longer than [shortestMasked], since nobody has asked for
// such a value, and a short one is more likely a setting than a key.
const shortestInherited = 8

// keyName matches API_KEY and PGPASSWORD, but not KEYCLOAK_REALM or MAX_TOKENS.
var keyName = lazy.Regexp(`(?i)(` + strings.Join(secretWords, "|") + `|CREDENTIALS)(_|$)`)

// Inherited gives the mask for the secrets that a program can reach without
// being given them: those in its environment, and the files.
func (s Source) Inherited() Mask {
	var mask Mask
	add := func(name, value string) {
		if len(value) >= shortestInherited {
			mask.add(name, value)
		}
	}
	for _, item := range slices.Concat(os.Environ(), s.Env) {
		name, value, _ := strings.Cut(item, "=")
		add(name, passwordIn(value))
		if IsVariable(name, value) && keyName().MatchString(name) && !isPath(value) {
			add(name, value)
		}
	}
	files, _ := os.ReadDir(s.Dir) // a program cannot read what we cannot
	for _, file := range files {
		value, _ := s.file(file.Name())
		add(file.Name(), value)
	}
	return mask
}

// isPath reports whether a variable only says where a secret is, as SSH_KEY_FILE does.
func isPath(value string) bool {
	if !filepath.IsAbs(value) {
		return false
	}
	_, err := os.Stat(value)
	return err == nil
}
