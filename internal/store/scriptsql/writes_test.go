package scriptsql

import (
	"fmt"
	"strings"
	"testing"
)

var mysqlSyntax = syntax{mysqlComments: true, backslashes: true}

var writeCases = map[string]string{
	"SELECT REPLACE(a, 'x', 'y'), INSERT(a, 1, 1, 'z'), t.delete FROM t FOR UPDATE": "",
	"SELECT 'DELETE FROM a', 'it\\'s; DELETE FROM b' # DELETE FROM c":               "",
	"SELECT 1 -- DELETE FROM a\n /* DELETE FROM b */":                               "",
	"insert low_priority ignore into `db`.`a` (x, `y`) select 1, 2 from b":          "db.a INSERT x y",
	"INSERT a SET x = f(1, 2), a.y = 2":                                             "a INSERT x y",
	"INSERT INTO a (SELECT x FROM b)":                                               "a INSERT",
	"INSERT INTO a (x) VALUES (1) ON DUPLICATE KEY UPDATE x = 2":                    "a INSERT UPDATE x",
	"INSERT INTO a (x) VALUES (1) ON CONFLICT DO UPDATE SET x = 2":                  "a INSERT UPDATE x",
	"INSERT OR REPLACE INTO a (x) VALUES (1)":                                       "a INSERT DELETE x",
	"INSERT INTO a (x) SELECT x FROM b FOR UPDATE":                                  "a INSERT x",
	"REPLACE a VALUES (1)":                                                          "a INSERT DELETE",
	"UPDATE OR IGNORE a SET x = (SELECT y FROM b)":                                  "a UPDATE",
	"UPDATE a JOIN b AS o ON o.k = a.k SET a.x = o.y, a.z = 1":                      "a UPDATE",
	"UPDATE a JOIN b o USING (k) SET o.x = 1":                                       "b UPDATE",
	"UPDATE (a, b) SET x = 1":                                                       "a UPDATE; b UPDATE",
	"UPDATE a, (SELECT y FROM b) d SET x = d.y":                                     "a UPDATE",
	"WITH w AS (SELECT 1 FROM b) DELETE FROM a WHERE k IN (SELECT k FROM c)":        "a DELETE",
	"DELETE /*! QUICK */ o.* FROM a JOIN db.b o ON a.k = o.k":                       "db.b DELETE",
	"DELETE FROM a, o USING a LEFT JOIN b o USING (k), c":                           "a DELETE; b DELETE",
	"DELETE FROM /*!50000 a */":                                                     "a DELETE",
	"BEGIN IF NEW.x THEN DELETE FROM a; END IF; UPDATE b SET x = 1; END":            "a DELETE; b UPDATE",
}

func TestTheTablesThatCodeWritesAreFound(t *testing.T) {
	for sql, want := range writeCases {
		var got []string
		for _, w := range mysqlSyntax.read(sql).writes() {
			table := strings.TrimPrefix(w.table.schema+"."+w.table.local, ".")
			got = append(got, strings.TrimSpace(fmt.Sprint(table, " ", strings.Join(w.events, " "), " ", strings.Join(w.columns, " "))))
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%s\n got %q, want %q", sql, got, want)
		}
	}
}

func FuzzAnyTextIsRead(f *testing.F) {
	for sql := range writeCases {
		f.Add(sql)
		f.Add(sql[:len(sql)/2])
	}
	f.Fuzz(func(t *testing.T, sql string) {
		for _, s := range []syntax{mysqlSyntax, {brackets: true}} {
			c := s.read(sql)
			_, _, _, _ = checkForm(sql, c), c.calls(), c.sources(), c.writes()
			if checkForm(sql, c) == nil && c.is(0, "DELETE") && c.is(1, "FROM") && len(c) == 3 && c[2].kind == quoted && len(c.writes()) != 1 {
				t.Errorf("the write of %q was missed", sql)
			}
		}
	})
}
