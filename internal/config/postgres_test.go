package config

import "testing"

func TestAPostgresURLMayUseLibpqsSpellings(t *testing.T) {
	for text, want := range map[string]string{
		"postgresql://ann:p@ss/#@db1,db2:6432/shop":                  "postgres://ann:p%40ss%2F%23@db1:5432,db2:6432/shop",
		"postgres:///shop":                                           "postgres://127.0.0.1:5432/shop",
		"postgres://db/shop?sslmode=disable":                         "postgres://db:5432/shop?tls=false",
		"postgres://db/shop?sslmode=require":                         "postgres://db:5432/shop?tls=skip-verify",
		"postgres://db/shop?sslmode=verify-ca":                       "postgres://db:5432/shop?tls=true",
		"postgres://db/shop?sslmode=require&sslrootcert=/etc/ca.pem": "postgres://db:5432/shop?tls=/etc/ca.pem",
		"postgres:///shop?host=/run/postgresql":                      "postgres:///shop?socket=/run/postgresql/.s.PGSQL.5432",
		"postgres://localhost:5433/shop?socket=/run/postgresql":      "postgres:///shop?socket=/run/postgresql/.s.PGSQL.5433",
	} {
		for _, form := range []string{text, want} {
			db, err := ParseURL(form)
			if err != nil || db.URL() != want {
				t.Errorf("%s became %s, %v; want %s", form, db.URL(), err, want)
			}
		}
	}
}

func TestTLSToPostgresIsCheckedAsTheSettingSays(t *testing.T) {
	for mode, want := range map[string]string{"": "tried", "false": "none", "skip-verify": "required", "true": "verified"} {
		settings, err := DB{Driver: Postgres, User: "it's \\", TLS: mode}.postgresHost("db:5432")
		if err != nil {
			t.Fatal(err)
		}
		got := "verified"
		switch {
		case settings.TLSConfig == nil:
			got = "none"
		case len(settings.Fallbacks) > 0:
			got = "tried"
		case settings.TLSConfig.InsecureSkipVerify:
			got = "required"
		}
		if got != want || settings.User != "it's \\" {
			t.Errorf("with tls = %q, TLS is %s for the user %q, want %s", mode, got, settings.User, want)
		}
	}
}
