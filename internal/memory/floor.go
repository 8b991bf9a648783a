package memory

import "runtime"

// RaiseFloor makes the garbage collector count so many more bytes as live, until release is called. A program
// with a small heap and much garbage then collects less often. The bytes are never touched, and so never resident.
func RaiseFloor(bytes int) (release func()) {
	ballast := make([]byte, bytes)
	return func() { runtime.KeepAlive(ballast) }
}
