package flowtest

import (
	"strings"
	"sync"
)

// transcriptTail is how many bytes of a test's output are kept.
const transcriptTail = 64 << 10

// A transcript keeps the end of what a test and its processes write, on any goroutine.
type transcript struct {
	mu   sync.Mutex
	text []byte
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.text = append(t.text, p...); len(t.text) > 4*transcriptTail {
		t.text = append(t.text[:0], t.text[len(t.text)-2*transcriptTail:]...)
	}
	return len(p), nil
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.text) <= transcriptTail {
		return string(t.text)
	}
	return "..." + strings.ToValidUTF8(string(t.text[len(t.text)-transcriptTail:]), "")
}
