package state

import (
	"cmp"
	"slices"
)

// link makes s known to its parent.
func link(s, parent *Subprocess) {
	s.Parent = parent
	parent.children = append(parent.children, s)
	if parent.Alive() && !s.Adopted && !s.Joined {
		parent.unjoined = append(parent.unjoined, s)
	}
}

func byNumber(a, b *Subprocess) int { return cmp.Compare(a.number, b.number) }

// Children gives the children of s in fork order. A forgotten one may be among them, as the way to its descendants.
// The caller must not change the list.
func (st *State) Children(s *Subprocess) []*Subprocess {
	if st.unread != nil {
		st.unread.readChildren(childIndex, s)
	}
	s.children = slices.DeleteFunc(s.children, func(child *Subprocess) bool {
		return child.Forgotten && len(child.children) == 0 && st.unread == nil
	})
	return s.children
}

// Unjoined gives a new list of the children that a flow_join_subprocess_all of s covers.
func (st *State) Unjoined(s *Subprocess) []*Subprocess {
	if st.unread != nil {
		st.unread.readChildren(unjoinedIndex, s)
	}
	// The others stay until a join is over, since a cancel may cut that short.
	s.unjoined = slices.DeleteFunc(s.unjoined, func(child *Subprocess) bool { return child.Joined || child.Forgotten })
	return slices.Clone(s.unjoined)
}

func sortChildren(s *Subprocess) {
	slices.SortFunc(s.children, byNumber)
	if s.Alive() {
		slices.SortFunc(s.unjoined, byNumber)
	}
}
