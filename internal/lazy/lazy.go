// Package lazy computes a value at most once, on first use: memoised maps, futures and regular expressions.
package lazy

import (
	"sync"
)

// Map memoises one value for each key. The zero Map is empty and safe for concurrent use.
type Map[K comparable, V any] struct {
	mutex   sync.Mutex
	entries map[K]*entry[V]
	// unused contains the entries that have not been used since Evict was last called.
	unused map[K]*entry[V]
}

type entry[V any] struct {
	mutex      sync.Mutex
	isComputed bool
	value      V
}

// Get returns the value for key, and calls compute if there is none yet. Concurrent calls with the same key wait for
// that computation. compute may call Get with other keys. If it panics, nothing is stored.
func (m *Map[K, V]) Get(key K, compute func() V) V {
	entry := m.getOrAddEntry(key)
	entry.mutex.Lock()
	defer entry.mutex.Unlock()
	if !entry.isComputed {
		entry.value = compute()
		entry.isComputed = true
	}
	return entry.value
}

func (m *Map[K, V]) getOrAddEntry(key K) *entry[V] {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if existing := m.entries[key]; existing != nil {
		return existing
	}
	if m.entries == nil {
		m.entries = map[K]*entry[V]{}
	}
	added := m.unused[key]
	if added == nil {
		added = new(entry[V])
	}
	m.entries[key] = added
	return added
}

// Evict removes the values that were not used since the previous call.
func (m *Map[K, V]) Evict() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.entries, m.unused = make(map[K]*entry[V], len(m.entries)), m.entries
}
