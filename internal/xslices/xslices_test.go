package xslices_test

import (
	"fmt"
	"strings"
	"testing"

	"agentgate/internal/xslices"
)

func TestFunctions(t *testing.T) {
	words := []string{"b", "A", "a", "b"}
	isLower := func(word string) bool { return word == strings.ToLower(word) }
	for i, c := range []struct {
		actual   any
		expected string
	}{
		{xslices.Map(words, strings.ToUpper), "[B A A B]"},
		{xslices.Map(nil, strings.ToUpper) == nil, "true"},
		{xslices.FlatMap([]string{"a b", "", "c"}, strings.Fields), "[a b c]"},
		{xslices.Filter(words, isLower), "[b a b]"},
		{xslices.Deduplicate(words), "[b A a]"},
		{xslices.DeduplicateBy(words, strings.ToLower), "[b A]"},
		{xslices.Subtract(words, []string{"a"}), "[b A b]"},
		{xslices.SubtractBy(words, []string{"a"}, strings.ToLower), "[b b]"},
		{xslices.Find(words[1:], isLower), "a"},
		{xslices.Find(words[1:2], isLower), ""},
		{xslices.Count(words, isLower), "3"},
		{xslices.ToSet(words), "map[A:true a:true b:true]"},
		{xslices.IndexBy(words, strings.ToLower), "map[a:a b:b]"},
		{xslices.GroupBy(words, strings.ToLower), "map[a:[A a] b:[b b]]"},
		{xslices.SortUnique([]int{2, 1, 2}), "[1 2]"},
		{words, "[b A a b]"},
	} {
		if actual := fmt.Sprint(c.actual); actual != c.expected {
			t.Errorf("case %d: got %s, expected %s", i, actual, c.expected)
		}
	}
}
