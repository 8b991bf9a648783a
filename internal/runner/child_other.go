//go:build !linux

package runner

// awaitExit leaves the waiting to Wait.
func awaitExit(int) {}
