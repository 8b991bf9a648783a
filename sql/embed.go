// Package sql holds the store's schema, as numbered migrations for each dialect.
package sql

import "embed"

// Migrations has a folder for each driver, with one file for each schema version.
// A statement ends with a semicolon at the end of a line.
//
//go:embed sqlite/*.sql mysql/*.sql
var Migrations embed.FS
