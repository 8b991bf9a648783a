package scripts

import (
	"slices"
	"strings"

	"github.com/bose-workflow/bose/internal/lazy"
)

// A CodeUse says what a script does with the code that a trigger carries.
type CodeUse int

// The uses. They are told from the source's text, so code that reaches eval by a longer way counts as only read.
const (
	IgnoresCode CodeUse = iota
	ReadsCode
	EvalsCode
)

const readCode = "flow_get_resume_code"

var (
	codeKeeper = lazy.Regexp(`(\w+)\s*=\s*` + readCode)
	evaluated  = lazy.Regexp(`\beval\b[\s(]*(\w+)\s*(?:\(\s*\))?\s*[;)]`)
)

// CodeUse says what this version does with a trigger's code. One whose source was not kept may read it.
func (s Source) CodeUse() (use CodeUse) {
	if len(s.Files) == 0 {
		return ReadsCode
	}
	for _, file := range s.Files {
		if !strings.Contains(file.Text, readCode) {
			continue
		}
		use = ReadsCode
		holders := []string{readCode}
		for _, kept := range codeKeeper().FindAllStringSubmatch(file.Text, -1) {
			holders = append(holders, kept[1])
		}
		if slices.ContainsFunc(evaluated().FindAllStringSubmatch(file.Text, -1), func(e []string) bool { return slices.Contains(holders, e[1]) }) {
			return EvalsCode
		}
	}
	return use
}
