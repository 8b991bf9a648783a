package dialect

import "strings"

var (
	globEscapes = strings.NewReplacer("?", "[?]", "[", "[[]")
	likeEscapes = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_", "*", "%")
)

// Matches gives the condition, with its one argument, that a column matches a pattern in which
// only * is special. Letter case counts, which it does not in SQLite's LIKE.
func (d *Dialect) Matches(column, pattern string) (condition string, arg any) {
	if d.Name == sqliteDialect.Name {
		return column + " GLOB ?", globEscapes.Replace(pattern)
	}
	return column + " LIKE ? ESCAPE '!'", likeEscapes.Replace(pattern)
}
