package syntax

import "strings"

// isStandard reports whether module is one of SPL's own that is built in.
func isStandard(module string) bool {
	switch module {
	case "array", "bits", "builtins", "curl", "environ", "file", "format_ini", "format_xml",
		"encode_int", "encode_js", "encode_regex", "encode_sql",
		"encode_url", "encode_xml", "sql", "sql_mysql", "sql_postgres", "sql_sqlite", "sql_utils", "system", "task", "time",
		"uuidgen", "xml":
		return true
	}
	return false
}

// isAdded reports whether module is built in here but not in SPL. A script may
// bring a file of its own under such a name.
func isAdded(module string) bool {
	switch module {
	case "bose", "flow", "json", "mail", "encode_json", "encode_shell", "encode_spl":
		return true
	}
	return false
}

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
	default:
		switch family {
		case "cgi", "gl", "kde", "multimouse", "qt", "sdl", "stfl", "termio", "w2t", "webdebug", "wsf":
			part = "SPL's GUI and web modules"
		default:
			return "", false
		}
	}
	return name + " is not supported: BOSE leaves out " + part, true
}
