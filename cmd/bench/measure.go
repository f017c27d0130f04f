//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A command is a whole process to measure.
type command struct {
	dir   string
	args  []string
	input string
}

func (b *bench) newCommand(dir string, args ...string) command {
	return command{dir: dir, args: append([]string{b.Binary}, args...)}
}

// timing is the result of measuring a command.
type timing struct {
	median time.Duration
	// cpu is the user and system time of one run, with its children.
	cpu    time.Duration
	status int
}

// hasFailed reports whether the command could not do its job. Status 1 only means that it found something.
func (t timing) hasFailed() bool { return t.status != 0 && t.status != 1 }

func (t timing) String() string {
	if t.hasFailed() {
		return "failed"
	}
	return formatMillis(t.median)
}

// runOnce runs a command with an empty home directory and no settings in its environment.
func (b *bench) runOnce(c command) timing {
	cmd := exec.CommandContext(b.ctx, c.args[0], c.args[1:]...) //nolint:gosec // the commands under test
	cmd.Dir = c.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + b.createDirectory("home")}
	if c.input != "" {
		cmd.Stdin = strings.NewReader(c.input)
	}
	start := time.Now()
	err := cmd.Run()
	if cmd.ProcessState == nil {
		panic(err)
	}
	state := cmd.ProcessState
	return timing{median: time.Since(start), cpu: state.UserTime() + state.SystemTime(), status: state.ExitCode()}
}

// measure runs a command once to warm up, and then at least three times.
func (b *bench) measure(c command) timing {
	status := b.runOnce(c).status
	var times []time.Duration
	for start := time.Now(); len(times) < 3 || time.Since(start) < b.Repeat; {
		times = append(times, b.runOnce(c).median)
	}
	return timing{median: computePercentile(times, 50), status: status}
}

// measurePeakMemory asks GNU time, because a child of this process would be counted from this process's own size.
func (b *bench) measurePeakMemory(c command) string {
	_, memory := b.runWithPeakMemory(c)
	return memory
}

func (b *bench) runWithPeakMemory(c command) (took timing, memory string) {
	report := filepath.Join(b.dir, "peak")
	c.args = slices.Concat([]string{"time", "-q", "-f", "%M", "-o", report}, c.args)
	took = b.runOnce(c)
	text := string(must(os.ReadFile(report))) //nolint:gosec // our own file
	return took, formatMebibytes(strings.TrimSpace(text))
}

func formatMebibytes(kibibytes string) string {
	return fmt.Sprint(must(strconv.Atoi(kibibytes))>>10, " MiB")
}

// peerColumns are the headings of the cells that compareWithPeers returns.
var peerColumns = []string{"agentgate", "Memory", "cclint", "claudelint", "claude plugin validate"}

// compareWithPeers times `check` and each peer in a directory. cclint takes its own arguments first.
func (b *bench) compareWithPeers(dir string, cclintArgs ...string) []string {
	check := b.newCommand(dir, "check")
	ours := b.measure(check)
	cells := []string{ours.String(), b.measurePeakMemory(check)}

	for _, args := range [][]string{
		slices.Concat([]string{"cclint"}, cclintArgs, []string{"--root", "."}),
		{"claudelint", "check-all", "--no-cache"},
		getValidateCommand(dir),
	} {
		if b.Peers == "" || args == nil || !pathExists(filepath.Join(b.Peers, args[0])) {
			cells = append(cells, "not run")
			continue
		}
		args[0] = filepath.Join(b.Peers, args[0])
		theirs := b.measure(command{dir: dir, args: args})
		// Each peer has exit statuses of its own, so every time counts. One that gives up early only looks faster.
		theirs.status = 0
		cells = append(cells, formatWithRatio(theirs, ours))
	}
	return cells
}

// formatWithRatio returns a time, followed by its ratio to reference.
func formatWithRatio(took, reference timing) string {
	if took.hasFailed() || reference.hasFailed() {
		return took.String()
	}
	return fmt.Sprintf("%s (%s×)", formatMillis(took.median), formatRatio(took.median, reference.median))
}

// getValidateCommand returns Claude Code's own check of a directory, or nil if the directory has nothing that it takes.
func getValidateCommand(dir string) []string {
	validate := []string{"claude", "plugin", "validate", "--strict"}
	switch {
	case pathExists(filepath.Join(dir, ".claude", "agents")):
		return append(validate, ".claude/agents")
	case pathExists(filepath.Join(dir, ".claude-plugin")):
		return append(validate, ".")
	}
	return nil
}

func pathExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
