package turns

import (
	"maps"
	"slices"
	"sync"

	"github.com/bose-workflow/bose/internal/model"
	"github.com/bose-workflow/bose/internal/store"
)

// holdings are the processes that a session has claimed, or is claiming. The store cannot tell two claims of one session apart.
type holdings struct {
	mu       sync.Mutex
	held     map[model.ProcessKey]*Claim // claimed, and neither committed nor given up
	reserved map[model.ProcessKey]bool   // being claimed
}

// reserve gives those of some processes that nobody in this session has or is claiming, and keeps them for the
// caller until hold. A claim that ends in t counts as given up.
func (h *holdings) reserve(keys []model.ProcessKey, t *store.Tx) (reserved []model.ProcessKey) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, key := range keys {
		switch c := h.held[key]; {
		case h.reserved[key]:
		case c == nil || t != nil && c.endsIn == t:
			h.reserved[key], reserved = true, append(reserved, key)
		default:
			c.wanted = true
		}
	}
	return reserved
}

// hold ends a reservation, and records the claims that have been committed under it.
func (h *holdings) hold(reserved []model.ProcessKey, claims []*Claim) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, key := range reserved {
		delete(h.reserved, key)
	}
	for _, c := range claims {
		h.held[c.Process.Key] = c
	}
}

func (h *holdings) holds(key model.ProcessKey) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.held[key] != nil || h.reserved[key]
}

func (h *holdings) forget(claims []*Claim) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range claims {
		if h.held[c.Process.Key] == c { // the transaction that ended it may also have made the next claim
			delete(h.held, c.Process.Key)
		}
	}
}

// Held counts the claims that are being made, or are neither committed nor given up.
func (h *holdings) Held() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.held) + len(h.reserved)
}

func (h *holdings) keys() []model.ProcessKey {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.AppendSeq(slices.Collect(maps.Keys(h.held)), maps.Keys(h.reserved))
}

// endIn notes that a claim's turn has been written in t, which may then claim its process again. It says whether another has tried to meanwhile.
func (h *holdings) endIn(t *store.Tx, c *Claim) (wanted bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	c.endsIn = t
	return c.wanted
}
