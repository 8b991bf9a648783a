// Package classic lists the command names of the 2006 system, each of which is
// a link to the one program.
package classic

// Name is one classic name, and the bose command that it runs.
type Name struct{ Link, Command string }

// Names gives them all.
func Names() []Name {
	return []Name{
		{"compile_script", "compile"},
		{"compile_script.sh", "compile"},
		{"process_start", "start"},
		{"subprocess_continue", "continue"},
		{"request_work", "request"},
		{"write_log", "trace"},
		{"delete_log", "purge"},
		{"dispatcher", "dispatcher"},
		{"dispatcher.pl", "dispatcher"},
	}
}
