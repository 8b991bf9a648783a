package state

import (
	"slices"

	"github.com/bose-workflow/bose/internal/model"
)

// GrantSource says how a process came by a lock.
type GrantSource uint8

// The sources. Their numbers are stored.
const (
	ByTrigger    GrantSource = 0
	ByRequest    GrantSource = 1
	ByCreateLock GrantSource = 2
	ByFlowLock   GrantSource = 3 // freed when its subprocess ends
)

// Grant is a lock that the script has been told of.
type Grant struct {
	model.Grant
	Owner  string // a subprocess
	Source GrantSource
	Shared bool // it is one of several slots
}

// Grants are the locks of a process, oldest first.
type Grants []Grant

// Newest gives the newest grant that matches, or the zero Grant.
func (list Grants) Newest(matches func(Grant) bool) Grant {
	for _, g := range slices.Backward(list) {
		if matches(g) {
			return g
		}
	}
	return Grant{}
}

// KeepOnly drops the grants that no longer stand, because others have freed them.
func (list *Grants) KeepOnly(standing []model.Grant) {
	if len(*list) == 0 {
		return
	}
	stands := make(map[model.GrantKey]bool, len(standing))
	for _, g := range standing {
		stands[g.Key] = true
	}
	*list = slices.DeleteFunc(*list, func(g Grant) bool { return !stands[g.Key] })
}
