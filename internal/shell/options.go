package shell

import (
	"slices"
	"strings"
)

// ContainsWord reports whether list, whose elements are separated by whitespace, contains word. The tables use such
// lists because string constants need no initialization.
func ContainsWord(list, word string) bool {
	if word == "" || strings.ContainsAny(word, " \t\n") {
		return false
	}
	for offset := 0; ; offset++ {
		index := strings.Index(list[offset:], word)
		if index < 0 {
			return false
		}
		offset += index
		end := offset + len(word)
		if (offset == 0 || list[offset-1] <= ' ') && (end == len(list) || list[end] <= ' ') {
			return true
		}
	}
}

// IsOption reports whether arg starts with a hyphen. A single hyphen is an operand.
func IsOption(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

// ListOperands returns the elements of args that are not options.
func ListOperands(args []string) []string { return slices.DeleteFunc(slices.Clone(args), IsOption) }

// FindOptionValue returns the value of the first element of args that is in options, or "".
func FindOptionValue(args []string, options string) string {
	for i, arg := range args {
		name, value, hasValue := strings.Cut(arg, "=")
		switch {
		case !ContainsWord(options, name):
		case hasValue:
			return value
		case i+1 < len(args):
			return args[i+1]
		}
	}
	return ""
}

// SkipOptions returns args from the first operand on. The options in valueOptions take the next element as a value.
func SkipOptions(args []string, valueOptions string) []string {
	for len(args) > 0 && IsOption(args[0]) {
		if ContainsWord(valueOptions, args[0]) && len(args) > 1 {
			args = args[1:]
		}
		args = args[1:]
	}
	return args
}
