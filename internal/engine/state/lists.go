package state

import "slices"

// lists holds a list under each key, and no empty one. Its map is made on first
// use, since most turns need few of theirs.
type lists[K, V comparable] map[K][]V

func (m *lists[K, V]) set(key K, list []V) {
	switch {
	case len(list) == 0:
		delete(*m, key)
	case *m == nil:
		*m = lists[K, V]{key: list}
	default:
		(*m)[key] = list
	}
}

func (m *lists[K, V]) add(key K, v V) { m.set(key, append((*m)[key], v)) }

func (m *lists[K, V]) remove(key K, v V) { m.set(key, removeAt((*m)[key], slices.Index((*m)[key], v))) }

// removeAt takes constant time at the head, where queues lose their items. A
// negative i removes nothing.
func removeAt[V any](list []V, i int) []V {
	switch {
	case i < 0:
		return list
	case i == 0:
		return list[1:]
	}
	return slices.Delete(list, i, i+1)
}
