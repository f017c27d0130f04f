package program

import (
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A function is a shell function that a script has declared.
type function struct {
	body    *syntax.Stmt
	file    string
	called  bool
	running bool
	// outputs holds the standard output of each call that changed no variable. Such a call need not be walked again,
	// which would take exponential time in functions that call one another.
	outputs map[callState][]string
}

// callState is everything that the result of calling a function depends on.
type callState struct {
	args, stdin, dirs string
	variablesHash     uint64
	functionCount     int
}

var hashSeed = maphash.MakeSeed()

func (w *walker) getCallState(args []string) callState {
	state := callState{
		args:          strings.Join(args, "\x00"),
		stdin:         strings.Join(w.stdin, "\x00"),
		dirs:          strings.Join(w.dirs, "\x00"),
		functionCount: len(w.functions),
		variablesHash: w.variablesHash,
	}
	w.steps += len(w.vars) / 100
	return state
}

func (w *walker) replaceVariable(name string, values []string) {
	w.variablesHash += hashVariable(name, values) - hashVariable(name, w.vars[name])
	w.vars[name] = values
}

// hashVariable does not depend on the order of values.
func hashVariable(name string, values []string) (sum uint64) {
	for _, value := range values {
		sum += maphash.Comparable(hashSeed, [2]uint64{maphash.String(hashSeed, name), maphash.String(hashSeed, value)})
	}
	return sum
}

func (w *walker) runFunction(f *function, args []string) {
	if f.running {
		return
	}
	state := w.getCallState(args)
	if output, found := f.outputs[state]; found {
		w.stdout = union(w.stdout, output)
		return
	}
	f.called = true
	f.running = true
	outerArgs := w.args
	outerFile := w.file
	outerStdout := w.stdout
	w.args = args
	w.file = f.file
	w.stdout = nil
	w.runStatement(f.body)
	if w.getCallState(args) == state {
		f.outputs[state] = w.stdout
	}
	w.args = outerArgs
	w.file = outerFile
	w.stdout = union(outerStdout, w.stdout)
	f.running = false
}

// runUncalledFunctions walks the functions without a known call, because they may be called indirectly.
func (w *walker) runUncalledFunctions() {
	w.suppressesGaps = true
	for _, name := range slices.Sorted(maps.Keys(w.functions)) {
		if !w.functions[name].called {
			w.runFunction(w.functions[name], []string{unknown})
		}
	}
}
