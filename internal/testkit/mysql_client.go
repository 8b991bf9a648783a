package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Client gives the start of a command line that runs one of the server's own
// tools (mysql, mysqladmin or mysqldump) as root on its first node, and on no other server.
func (s *Server) Client(t testing.TB, tool string) []string {
	t.Helper()
	path := filepath.Join(filepath.Dir(s.recipe.daemon), tool)
	if _, err := os.Stat(path); err != nil {
		if path, err = exec.LookPath(tool); err != nil {
			Missing(t, tool+" is not installed: install the package mariadb-client")
		}
	}
	return []string{path, "--no-defaults", "--protocol=socket", "--socket=" + s.Nodes()[0].Socket(), "--user=root"}
}
