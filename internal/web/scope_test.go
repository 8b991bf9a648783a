package web

import (
	"regexp"
	"strings"
	"testing"

	"github.com/bose-workflow/bose/internal/ops"
	"github.com/bose-workflow/bose/internal/ops/tokens"
	"github.com/bose-workflow/bose/internal/testkit"
)

// limit gives a role a token that is limited to some scripts.
func (s *site) limit(role ops.Role, scripts ...string) {
	issued, err := tokens.Add(s.Context(), s.Ops, tokens.Definition{Name: "limited-" + string(role), Right: ops.Right{Role: role, Scripts: scripts}})
	s.check(err)
	s.secrets[role] = issued.Secret
}

func TestAnOperatorMayDoWhatItsRowsSay(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.home.InstallPainter()
	s.stockForRights()
	s.limit(ops.RoleOperator, "*.spl")
	changed := testkit.WatchSQLite(t, s.Settings.DB)
	for _, row := range rights {
		method, address := s.request(row)
		got := s.ask(ops.RoleOperator, method, address, row.form)
		if strings.HasPrefix(row.pattern, "POST /webhooks/") { // a webhook may write to any script
			got.is(404)
		} else if strings.HasPrefix(row.pattern, "POST /queues/") { // any script may use a queue
			got.is(403)
		} else if row.who != "A" {
			got.is(row.status)
			changed()
		} else if got.is(403); changed() {
			t.Errorf("%s was refused, but changed the store", got.asked)
		}
	}
}

func TestAnOperatorIsOfferedNoFieldForCodeOrData(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.stockForRights()
	s.limit(ops.RoleOperator, "order")
	for path, button := range map[string]string{"/process?id=failed1": `id="retry"`, "/process/preview?id=waits": `id="plan"`, "/processes/upgrade?id=waits": `id="check"`} {
		s.ask(ops.RoleOperator, "GET", path, nil).is(200, button).lacks(`name="code"`, `name="data"`, `name="json"`, `name="values"`, `name="replies"`)
	}
	s.ask(ops.RoleOperator, "GET", "/process?id=failed1", nil).is(200, "green tea")
}

func TestWhatIsOutOfScopeLooksAsIfItDidNotExist(t *testing.T) {
	t.Parallel()
	full, empty := newSite(t), newSite(t)
	full.stockForRights()
	changed := testkit.WatchSQLite(t, full.Settings.DB)
	formKey := regexp.MustCompile(`name="key" value="\w+"`)
	for _, role := range []ops.Role{ops.RoleViewer, ops.RoleAssignee, ops.RoleOperator} {
		full.limit(role, "other*")
		empty.limit(role, "other*")
		changed()
		for _, row := range rights {
			method, address := full.request(row)
			got, want := full.ask(role, method, address, row.form), empty.ask(role, method, address, row.form)
			if got.status != want.status || formKey.ReplaceAllString(got.body, "") != formKey.ReplaceAllString(want.body, "") {
				t.Errorf("%s gave %d %s\nand with no processes %d %s", got.asked, got.status, got.body, want.status, want.body)
			}
			if changed() {
				t.Errorf("%s changed the store", got.asked)
			}
		}
	}
}
