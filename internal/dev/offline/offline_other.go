//go:build !linux

package offline

import (
	"errors"
	"os/exec"
)

// Run refuses, as only Linux has network namespaces.
func Run(func() (int, error)) (int, error) {
	return 0, errors.New("it needs Linux, for a network namespace")
}

// StartOwnSession does nothing, because Run starts no program here.
func StartOwnSession(*exec.Cmd) {}
