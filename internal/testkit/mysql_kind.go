package testkit

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// The kinds of server.
const (
	MariaDB     = "mariadb"
	OracleMySQL = "mysql"
	Galera      = "galera"
	Vitess      = "vitess"
)

// ServerKind is the kind of server that BOSE_TEST_SERVER picks.
func ServerKind() string { return cmp.Or(os.Getenv("BOSE_TEST_SERVER"), MariaDB) }

// A recipe is how one kind of server is set up and run.
type recipe struct {
	nodes    int
	install  []string // the command that fills a new data folder
	daemon   string
	flags    []string // for both
	runFlags []string // for the daemon only
	unsynced []string // for a daemon that need not survive a power cut
	provider string   // Galera's library
}

func recipeFor(kind string) (recipe, error) {
	switch kind {
	case MariaDB:
		return mariaDBRecipe()
	case OracleMySQL:
		return mysqlRecipe(cmp.Or(os.Getenv("BOSE_TEST_MYSQLD"), "mysqld"))
	case Vitess:
		return mysqlRecipe(filepath.Join(os.Getenv("BOSE_TEST_VITESS"), "mysqld"))
	case Galera:
		return galeraRecipe()
	}
	return recipe{}, fmt.Errorf("BOSE_TEST_SERVER is %q: write mariadb, mysql, galera or vitess", kind)
}

func mariaDBRecipe() (recipe, error) {
	const advice = "install the package mariadb-server"
	daemon, err := findProgram("mariadbd", advice)
	if err != nil {
		return recipe{}, err
	}
	install, err := findProgram("mariadb-install-db", advice)
	return recipe{
		nodes:   1,
		install: []string{install, "--no-defaults", "--skip-test-db", "--auth-root-authentication-method=normal", "--debug-no-sync"},
		daemon:  daemon,
		flags: []string{
			"--innodb-log-file-size=32M", "--aria-pagecache-buffer-size=8M", "--key-buffer-size=1M",
			"--innodb-use-native-aio=0", "--innodb-flush-method=fsync",
		},
		unsynced: []string{"--debug-no-sync", "--innodb-file-per-table=0"},
	}, err
}

func mysqlRecipe(program string) (recipe, error) {
	const advice = "run make test-mysql, or name MySQL's mysqld in BOSE_TEST_MYSQLD"
	daemon, err := findProgram(program, advice)
	if err != nil {
		return recipe{}, err
	}
	version, err := exec.Command(daemon, "--no-defaults", "--version").CombinedOutput()
	if err != nil || strings.Contains(string(version), "MariaDB") {
		return recipe{}, fmt.Errorf("MySQL is %w (%s says %q): %s", errNotInstalled, daemon, version, advice)
	}
	return recipe{
		nodes:   1,
		install: []string{daemon, "--no-defaults", "--initialize-insecure", "--innodb-flush-method=nosync", "--innodb-flush-log-at-trx-commit=2"},
		daemon:  daemon,
		flags: []string{
			"--innodb-redo-log-capacity=64M", "--innodb-use-native-aio=0", "--skip-log-bin", "--performance-schema=OFF",
		},
		runFlags: []string{"--mysqlx=OFF"},
		unsynced: []string{"--innodb-flush-method=nosync", "--innodb-file-per-table=0"},
	}, nil
}

func galeraRecipe() (recipe, error) {
	r, err := mariaDBRecipe()
	if err != nil {
		return r, err
	}
	for _, dir := range []string{"/usr/lib/galera", "/usr/lib64/galera-4", "/usr/lib64/galera"} {
		library := filepath.Join(dir, "libgalera_smm.so")
		if _, err := os.Stat(library); err == nil {
			r.nodes, r.provider = 3, library
			r.runFlags = []string{"--wsrep-on=ON", "--wsrep-provider=" + library, "--binlog-format=ROW", "--innodb-autoinc-lock-mode=2", "--log-bin-trust-function-creators"}
			return r, nil
		}
	}
	return r, fmt.Errorf("libgalera_smm.so is %w: install the package galera-4", errNotInstalled)
}

// findProgram also looks in /usr/sbin, which Debian leaves off a user's PATH.
func findProgram(name, advice string) (string, error) {
	for _, candidate := range []string{name, filepath.Join("/usr/sbin", name)} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is %w: %s", name, errNotInstalled, advice)
}
