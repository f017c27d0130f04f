package display

import "fmt"

// NewNotFoundError reports a name that is none of the known ones, and suggests the nearest. What is a noun, such as "agent".
func NewNotFoundError(what, name string, known []string) error {
	if nearest, ok := FindNearest(name, known); ok {
		return fmt.Errorf("there is no %s %s; did you mean %s?", what, Quote(name), Quote(nearest))
	}
	return fmt.Errorf("there is no %s %s", what, Quote(name))
}
