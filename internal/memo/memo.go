// Package memo reuses the result of a computation for as long as everything that it observed is unchanged.
//
// A Graph records which observations and other results each computation used. In a later pass, those are validated in
// the order of their first use, up to the first that differs. So validation makes only observations that the
// computation itself would make, and makes each at most once in a pass. Nothing here is safe for concurrent use.
package memo

import (
	"maps"
	"slices"
)

// maxVersions is the number of results that a Map keeps for one key: enough for the four trees of a pull request.
const maxVersions = 4

// Graph contains the dependencies between results. The zero Graph is in its first pass.
type Graph struct {
	pass int
	// running is the innermost computation, or nil.
	running   *node
	nodeCount int
	// evictionPass is the pass in which Evict was last called.
	evictionPass int
}

// A node is an observation or a computation.
type node struct {
	id           int
	dependencies []*node
	// isUnchanged repeats an observation. It is nil for a computation.
	isUnchanged func() bool
	// validPass and invalidPass are the latest passes in which validation succeeded and failed.
	validPass, invalidPass int
	// dependentID is the id of the latest computation that has used the node.
	dependentID int
}

// BeginPass announces that any observation may now have another result.
func (g *Graph) BeginPass() { g.pass++ }

// Evictable is a Map of any type.
type Evictable interface{ evictBefore(pass int) }

// Evict removes from the maps each result that no pass has used, directly or not, since the previous call.
func (g *Graph) Evict(evictables ...Evictable) {
	for _, each := range evictables {
		each.evictBefore(g.evictionPass + 1)
	}
	g.evictionPass = g.pass
}

func (g *Graph) newNode() *node {
	g.nodeCount++
	return &node{id: g.nodeCount, validPass: g.pass, invalidPass: -1}
}

func (g *Graph) validate(n *node) bool {
	if n.validPass == g.pass || n.invalidPass == g.pass {
		return n.validPass == g.pass
	}
	isValid := n.isUnchanged == nil || n.isUnchanged()
	for i := 0; isValid && i < len(n.dependencies); i++ {
		isValid = g.validate(n.dependencies[i])
	}
	if isValid {
		n.validPass = g.pass
	} else {
		n.invalidPass = g.pass
	}
	return isValid
}

// addDependency makes the running computation depend on n.
func (g *Graph) addDependency(n *node) {
	if g.running != nil && n.dependentID != g.running.id {
		n.dependentID = g.running.id
		g.running.dependencies = append(g.running.dependencies, n)
	}
}

// Map contains observations or results of one kind. The zero Map is empty. Use it with only one Graph.
type Map[K comparable, V any] struct {
	// versions contains the results for each key, the newest first.
	versions map[K][]version[V]
}

type version[V any] struct {
	*node
	value V
}

// Observe returns the result of read, or an earlier one that isEqual to it. Later passes call read again, so it must
// read the state of the current pass, and must not use the graph.
func (m *Map[K, V]) Observe(g *Graph, key K, read func(K) V, isEqual func(a, b V) bool) V {
	if value, found := m.find(g, key, nil); found {
		return value
	}
	value := read(key)
	observation := g.newNode()
	observation.isUnchanged = func() bool { return isEqual(value, read(key)) }
	g.addDependency(observation)
	m.add(key, version[V]{node: observation, value: value})
	return value
}

// Get returns the result of compute, which must depend only on key and on what it gets from the graph.
func (m *Map[K, V]) Get(g *Graph, key K, compute func() V) V {
	return m.GetIf(g, key, nil, func() (V, bool) { return compute(), true })
}

// GetIf is Get for a computation that also depends on other state. isUsable reports whether an earlier result holds in
// the current state, and may be nil. compute reports whether its result may be reused.
func (m *Map[K, V]) GetIf(g *Graph, key K, isUsable func(V) bool, compute func() (V, bool)) V {
	if value, found := m.find(g, key, isUsable); found {
		return value
	}
	computation, outer := g.newNode(), g.running
	g.running = computation
	defer func() {
		g.running = outer
		g.addDependency(computation)
	}()
	value, isReusable := compute()
	if isReusable {
		m.add(key, version[V]{node: computation, value: value})
	}
	return value
}

func (m *Map[K, V]) find(g *Graph, key K, isUsable func(V) bool) (value V, found bool) {
	for _, each := range m.versions[key] {
		if each.invalidPass != g.pass && (isUsable == nil || isUsable(each.value)) && g.validate(each.node) {
			g.addDependency(each.node)
			return each.value, true
		}
	}
	return value, false
}

func (m *Map[K, V]) add(key K, newest version[V]) {
	if m.versions == nil {
		m.versions = map[K][]version[V]{}
	}
	older := m.versions[key]
	m.versions[key] = append([]version[V]{newest}, older[:min(len(older), maxVersions-1)]...)
}

func (m *Map[K, V]) evictBefore(pass int) {
	for key, versions := range m.versions {
		m.versions[key] = slices.DeleteFunc(versions, func(each version[V]) bool { return each.validPass < pass })
	}
	maps.DeleteFunc(m.versions, func(_ K, versions []version[V]) bool { return len(versions) == 0 })
}
