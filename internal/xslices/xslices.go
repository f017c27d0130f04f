// Package xslices has the slice functions that the standard library lacks. An empty slice is returned as nil, and an
// empty map is writable.
package xslices

import (
	"cmp"
	"slices"
)

// Map returns the result of convert for each item.
func Map[T, R any](items []T, convert func(T) R) []R {
	results := slices.Grow([]R(nil), len(items))
	for _, item := range items {
		results = append(results, convert(item))
	}
	return results
}

// FlatMap concatenates the results of expand for each item.
func FlatMap[T, R any](items []T, expand func(T) []R) []R {
	var results []R
	for _, item := range items {
		results = append(results, expand(item)...)
	}
	return results
}

// Filter returns the items that match.
func Filter[T any](items []T, matches func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if matches(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Deduplicate returns the first occurrence of each item, in order.
func Deduplicate[T comparable](items []T) []T {
	return DeduplicateBy(items, func(item T) T { return item })
}

// DeduplicateBy returns the first item with each key, in order.
func DeduplicateBy[T any, K comparable](items []T, getKey func(T) K) []T {
	isSeen := map[K]bool{}
	return Filter(items, func(item T) bool {
		key := getKey(item)
		isFirst := !isSeen[key]
		isSeen[key] = true
		return isFirst
	})
}

// Subtract returns the items that are not in removed, in linear time.
func Subtract[T comparable](items, removed []T) []T {
	return SubtractBy(items, removed, func(item T) T { return item })
}

// SubtractBy returns the items whose key no item of removed has.
func SubtractBy[T any, K comparable](items, removed []T, getKey func(T) K) []T {
	isRemoved := ToSetBy(removed, getKey)
	return Filter(items, func(item T) bool { return !isRemoved[getKey(item)] })
}

// Lookup returns the first item that matches.
func Lookup[T any](items []T, matches func(T) bool) (item T, found bool) {
	if index := slices.IndexFunc(items, matches); index >= 0 {
		return items[index], true
	}
	return item, false
}

// Find returns the first item that matches, or the zero value.
func Find[T any](items []T, matches func(T) bool) T {
	item, _ := Lookup(items, matches)
	return item
}

// Count returns the number of items that match.
func Count[T any](items []T, matches func(T) bool) int {
	count := 0
	for _, item := range items {
		if matches(item) {
			count++
		}
	}
	return count
}

// ToSet returns the set of the items.
func ToSet[T comparable](items []T) map[T]bool {
	return ToSetBy(items, func(item T) T { return item })
}

// ToSetBy returns the set of the items' keys.
func ToSetBy[T any, K comparable](items []T, getKey func(T) K) map[K]bool {
	set := make(map[K]bool, len(items))
	for _, item := range items {
		set[getKey(item)] = true
	}
	return set
}

// IndexBy returns the last item with each key.
func IndexBy[T any, K comparable](items []T, getKey func(T) K) map[K]T {
	index := make(map[K]T, len(items))
	for _, item := range items {
		index[getKey(item)] = item
	}
	return index
}

// GroupBy returns the items with each key, in order.
func GroupBy[T any, K comparable](items []T, getKey func(T) K) map[K][]T {
	groups := map[K][]T{}
	for _, item := range items {
		key := getKey(item)
		groups[key] = append(groups[key], item)
	}
	return groups
}

// SortUnique returns the distinct items in ascending order. It is the only function that modifies its argument.
func SortUnique[T cmp.Ordered](items []T) []T {
	slices.Sort(items)
	return slices.Compact(items)
}
