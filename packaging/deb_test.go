package packaging_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bose-workflow/bose/internal/testkit"
)

// A system is a scratch root in which dpkg installs packages whose PREFIX is /opt/flows.
type system struct {
	t    *testing.T
	root string
}

func newSystem(t *testing.T) system {
	if _, err := exec.LookPath("fakeroot"); err != nil && os.Getuid() != 0 {
		testkit.Missing(t, "fakeroot is not installed")
	}
	s := system{t, t.TempDir()}
	s.sh(`mkdir -p etc var/lib/dpkg/updates var/lib/dpkg/info; touch var/lib/dpkg/status etc/passwd etc/group`)
	return s
}

// sh runs a script in the root, as its administrator, with nothing of BOSE in the environment.
func (s system) sh(script string, args ...string) string {
	s.t.Helper()
	const dpkg = `dpkg() { command dpkg --root "$PWD" --log /dev/null --force-script-chrootless --force-depends "$@" >&2; }; `
	argv := append([]string{"sh", "-ec", dpkg + script, "sh"}, args...)
	if os.Getuid() != 0 {
		argv = append([]string{"fakeroot"}, argv...)
	}
	var stderr strings.Builder
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = s.root, []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "HOME=" + s.root}, &stderr
	output, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%s\n%v\n%s%s", script, err, output, &stderr)
	}
	return string(output)
}

func (s system) expect(script, want string, args ...string) {
	s.t.Helper()
	if got := s.sh(script, args...); !strings.Contains(got, want) {
		s.t.Errorf("%s\nprinted %q, want %q", script, got, want)
	}
}

func checkNewPackage(t *testing.T, deb string) {
	if contents := run(t, "dpkg-deb", "--contents", deb); strings.Contains(contents, " ./opt") {
		t.Errorf("the package holds files under PREFIX:\n%s", contents)
	}
	s := newSystem(t)
	s.expect(`dpkg -i "$1"; echo $(stat -c %a etc/bose/db.ini var/lib/bose var/lib/bose/bose.db)`, "640 2770 660", deb)
	s.expect(`cat opt/flows/env/db.ini`, "\npath = /var/lib/bose/bose.db\n")
	s.expect(`cat opt/flows/env/create_tbl.sql`, "CREATE TABLE")
	s.expect(`cat opt/flows/scripts/order.spl`, "DEFINE_SUBPROCESS")
	s.expect(`cat usr/lib/systemd/system/bose-dispatcher.service`, "ExecStart=/usr/lib/bose/bin/bose dispatcher\n")
	s.expect(`cat etc/cron.d/bose`, " /usr/lib/bose/bin/delete_log")
	s.expect(`usr/bin/bose version`, "bose 1.2.3 ")
	s.expect(`zcat usr/share/man/man1/bose.1.gz`, "bose-start(1)")
	s.expect(`cd usr/share/man; zcat "$(zcat man1/process_start.1.gz | cut -c5-).gz"`, "--data")
	checkDrawing(t, filepath.Join(s.root, "opt/flows/bin"))

	s.sh(`dpkg --purge bose; test ! -e opt/flows; test ! -e etc/bose; test -e var/lib/bose/bose.db`)
}

// earlierPackage packs the installation in $1 as the packages did that held it under PREFIX.
const earlierPackage = `
mkdir -p old/DEBIAN old/opt; cp -a "$1" old/opt/flows
echo /opt/flows/env/db.ini >old/DEBIAN/conffiles
printf 'Package: bose\nVersion: 1.0\nArchitecture: all\nMaintainer: BOSE\nDescription: BOSE\n' >old/DEBIAN/control
dpkg-deb --root-owner-group -Znone --build old old.deb
dpkg -i old.deb
`

func checkUpgrade(t *testing.T, deb, installation string) {
	s := newSystem(t)
	s.sh(earlierPackage+`
cd opt/flows
printf '[db]\npath = orders.db\n' >env/db.ini
echo '# ours' >env/calendars/firm.cnf
echo 'function main() { flow_sleep(); return "woken"; }' >scripts/nap.spl
bin/compile_script.sh scripts/nap.spl; bin/process_start nap.spl p; bin/dispatcher.pl --until-idle`, installation)

	for range 2 { // the second upgrade finds the links of the first
		s.sh(`dpkg -i "$1"; test -L opt/flows/env; test -f opt/flows/scripts/nap.spl`, deb)
		s.expect(`cat etc/bose/db.ini opt/flows/env/calendars/firm.cnf`, "[db]\npath = orders.db\n# ours\n")
	}
	s.expect(`opt/flows/bin/subprocess_continue p main; usr/bin/bose dispatcher --until-idle; usr/bin/bose wait p --timeout 0`, `"woken"`)

	s.sh(`dpkg --remove bose; test ! -L opt/flows/bin; dpkg -i "$1"`, deb)
	s.expect(`opt/flows/bin/bose wait p --timeout 0`, `"woken"`)
	s.sh(`dpkg --purge bose; test -f opt/flows/orders.db; test -f opt/flows/scripts/nap.spl`)
}
