// Package spell finds the name that a user probably meant.
package spell

import (
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// longest bounds the work: nobody mistypes a name of more bytes than this.
const longest = 1024

// Nearest gives the candidate closest to name, or "" when none is close enough
// to be a likely slip. Letter case is ignored, and the first of equals wins.
func Nearest(name string, candidates []string) string {
	if len(name) > longest {
		return ""
	}
	lower := strings.ToLower(name)
	best, bestDistance := "", (utf8.RuneCountInString(name)+1)/2+1
	for _, candidate := range candidates {
		if candidate == name || len(candidate) > longest {
			continue
		}
		distance := levenshtein.ComputeDistance(lower, strings.ToLower(candidate))
		if distance < bestDistance && distance < utf8.RuneCountInString(candidate) {
			best, bestDistance = candidate, distance
		}
	}
	return best
}

// Hint gives ` (did you mean "x"?)` for the nearest candidate, or "".
func Hint(name string, candidates []string) string {
	if nearest := Nearest(name, candidates); nearest != "" {
		return ` (did you mean "` + nearest + `"?)`
	}
	return ""
}
