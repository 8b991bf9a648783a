package syntax

import (
	"slices"
	"strings"
)

// standardModules are those of SPL's own that are built in.
var standardModules = []string{
	"array", "bits", "builtins", "curl", "environ", "file", "format_ini", "format_xml",
	"encode_int", "encode_js", "encode_regex", "encode_sql", "encode_url", "encode_xml",
	"sql", "sql_mysql", "sql_postgres", "sql_sqlite", "sql_utils", "system", "task", "time", "uuidgen", "xml",
}

// addedModules are built in here but not in SPL. A script may bring a file of its own under such a name.
var addedModules = []string{"bose", "flow", "json", "mail", "encode_json", "encode_shell", "encode_spl"}

var guiAndWebModules = []string{"cgi", "gl", "kde", "multimouse", "qt", "sdl", "stfl", "termio", "w2t", "webdebug", "wsf"}

// NotBuilt reports whether name is a module or function of the original SPL
// that this implementation leaves out, and if so gives the message for it.
func NotBuilt(name string) (msg string, ok bool) {
	var part string
	family, _, _ := strings.Cut(name, "_")
	switch {
	case name == "setlocale", name == "bindtextdomain", name == "textdomain", name == "gettext":
		part = "gettext; write the text itself"
	case name == "crypt":
		part = "crypt; run a program with system() instead"
	case strings.HasPrefix(name, "xml_xslt"):
		part = "XSLT; run a program such as xsltproc with system() instead"
	case name == "prime":
		part = "SPL's example module"
	case slices.Contains(guiAndWebModules, family):
		part = "SPL's GUI and web modules"
	default:
		return "", false
	}
	return name + " is not supported: BOSE leaves out " + part, true
}
