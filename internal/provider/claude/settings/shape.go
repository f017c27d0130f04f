package settings

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/source"
)

// A schema checks a value as Claude Code's schemas do. It returns nil, or a problem that says what the value must be.
type schema func(name string, v *source.Value) *model.Problem

// expectPredicate returns nil if ok, and otherwise the problem that the value must be as described.
func expectPredicate(ok bool, name string, v *source.Value, description string) *model.Problem {
	if ok {
		return nil
	}
	return model.NewProblem(v.Span, "%s must be %s", display.Quote(name), description)
}

func expectKind(expected source.Kind) schema {
	return func(name string, v *source.Value) *model.Problem {
		return expectPredicate(v.Is(expected), name, v, expected.String())
	}
}

var (
	text    = expectKind(source.String)
	boolean = expectKind(source.Bool)
	number  = expectKind(source.Number)
	anyList = expectKind(source.List)
	anyMap  = expectKind(source.Map)
	texts   = expectList(text)
)

// parseNumber returns the value as a number, or NaN, which fails every comparison.
func parseNumber(v *source.Value) float64 {
	parsed, err := strconv.ParseFloat(v.Text, 64)
	if err != nil || !v.Is(source.Number) {
		return math.NaN()
	}
	return parsed
}

func checkPositive(name string, v *source.Value) *model.Problem {
	return expectPredicate(parseNumber(v) > 0, name, v, "a number above 0")
}

func checkPositiveInteger(name string, v *source.Value) *model.Problem {
	const largestExact = 1<<53 - 1
	n := parseNumber(v)
	return expectPredicate(n >= 1 && n <= largestExact && n == math.Trunc(n), name, v, "a whole number above 0")
}

func expectRange(least, most float64) schema {
	return func(name string, v *source.Value) *model.Problem {
		n := parseNumber(v)
		return expectPredicate(n >= least && n <= most, name, v, fmt.Sprintf("a number from %v to %v", least, most))
	}
}

func checkURL(name string, v *source.Value) *model.Problem {
	scheme, _, found := strings.Cut(v.Str(), ":")
	parsed, err := url.Parse(scheme + ":")
	return expectPredicate(found && err == nil && parsed.Scheme != "", name, v, "a URL")
}

func expectEnum(values ...string) schema {
	return func(name string, v *source.Value) *model.Problem {
		return expectPredicate(slices.Contains(values, v.Str()), name, v, "one of "+strings.Join(values, ", "))
	}
}

// expectAny accepts what one of the shapes does. The problem is that of the last one.
func expectAny(shapes ...schema) schema {
	return func(name string, v *source.Value) *model.Problem {
		var problem *model.Problem
		for _, check := range shapes {
			problem = check(name, v)
			if problem == nil {
				break
			}
		}
		return problem
	}
}

// expectBoth accepts what each of the shapes does.
func expectBoth(first, second schema) schema {
	return func(name string, v *source.Value) *model.Problem {
		return cmp.Or(first(name, v), second(name, v))
	}
}

func expectList(item schema) schema {
	return func(name string, v *source.Value) *model.Problem {
		for i, each := range v.Items {
			if problem := item(name+"["+strconv.Itoa(i)+"]", each); problem != nil {
				return problem
			}
		}
		return anyList(name, v)
	}
}

func expectMap(value schema) schema {
	return func(name string, v *source.Value) *model.Problem {
		for _, entry := range v.Entries() {
			if problem := value(name+"."+entry.Key, entry.Value); problem != nil {
				return problem
			}
		}
		return anyMap(name, v)
	}
}

// expectObject checks the keys that it knows, and lets others pass.
func expectObject(keys map[string]schema, required ...string) schema {
	return func(name string, v *source.Value) *model.Problem {
		if problem := anyMap(name, v); problem != nil {
			return problem
		}
		for _, key := range required {
			if v.Get(key) == nil {
				return model.NewProblem(v.Span, "%s has no `%s`", display.Quote(name), key)
			}
		}
		for _, entry := range v.Entries() {
			check, known := keys[entry.Key]
			if !known {
				continue
			}
			if problem := check(entry.Key, entry.Value); problem != nil {
				return problem
			}
		}
		return nil
	}
}

// expectClosedObject is an object that has no other keys.
func expectClosedObject(keys map[string]schema, required ...string) schema {
	open := expectObject(keys, required...)
	return func(name string, v *source.Value) *model.Problem {
		for _, entry := range v.Entries() {
			if keys[entry.Key] == nil {
				return model.NewProblem(entry.Span, "%s takes no key %s", display.Quote(name), display.Quote(entry.Key))
			}
		}
		return open(name, v)
	}
}
