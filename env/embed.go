// Package env holds the files of an installation's env folder, so that the
// program works where they were never installed.
package env

import "embed"

// FS is the env folder: the sample settings, the schema and the calendars.
//
//go:embed *
var FS embed.FS
