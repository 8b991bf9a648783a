package model

import (
	"slices"
	"strings"
)

// A Scope limits somebody to the scripts whose names match one of its patterns. The nil Scope allows every script.
// In a pattern, * stands for any text, and the ending ".spl" may be left out.
type Scope []string

// Allows says whether a script is in the scope.
func (s Scope) Allows(script string) bool {
	return s == nil || slices.ContainsFunc(s.Spellings(), func(pattern string) bool { return matches(pattern, script) })
}

// Spellings gives the patterns that a script's whole name is compared with.
func (s Scope) Spellings() (patterns []string) {
	const ending = ".spl"
	for _, pattern := range s {
		patterns = append(patterns, pattern)
		if !strings.HasSuffix(pattern, ending) && !strings.HasSuffix(pattern, "*") {
			patterns = append(patterns, pattern+ending)
		}
	}
	return patterns
}

// matches is not path.Match, to which ?, [ and \ are special too.
func matches(pattern, name string) bool {
	parts := strings.Split(pattern, "*")
	rest, ok := strings.CutPrefix(name, parts[0])
	if len(parts) == 1 || !ok {
		return ok && rest == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		_, rest, ok = strings.Cut(rest, part)
		if !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, parts[len(parts)-1])
}
