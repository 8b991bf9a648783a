package dispatch

import "runtime"

// heapFloor is counted as live while a dispatcher runs. Its real heap is a few
// MiB, at which size the collector would run every few hundred turns and take a
// fifth of their time. A higher GOGC would also multiply the heap of large turns.
const heapFloor = 16 << 20

// raiseHeapFloor holds memory that is never touched, and so never resident.
func raiseHeapFloor() (release func()) {
	ballast := make([]byte, heapFloor)
	return func() { runtime.KeepAlive(ballast) }
}
