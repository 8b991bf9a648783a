// Package e2e tests the built program as its users run it, on SQLite, MySQL and PostgreSQL.
//
// There are three ways to add a test:
//
//   - a script in testdata/*.txtar, whose commands script_test.go lists;
//   - a Go test that calls eachSite, for what needs loops or signals;
//   - a page of docs/, added to the list in docs_test.go, whose console blocks are run.
package e2e
