//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// `log` reads logCommits commits, or only sampleCommits if those take longer than sampleTimeout.
const (
	logCommits    = 200
	sampleCommits = 20
	sampleTimeout = 3 * time.Second
)

// definitionPaths are git's pathspecs for the files of agents, skills and commands.
var definitionPaths = []string{":(glob)**/agents/**/*.md", ":(glob)**/skills/*/SKILL.md", ":(glob)**/commands/**/*.md"}

func (b *bench) measureRealRepositories() {
	if len(b.Repos) == 0 {
		fmt.Println("\nThis part needs --repos.")
		return
	}
	var dirs []string
	for _, original := range b.Repos {
		dirs = append(dirs, b.copyRepository(original))
	}

	printHeader(append([]string{"Repository", "Files"}, peerColumns...)...)
	for _, dir := range dirs {
		files := strings.Count(b.exec(dir, "git", "ls-files", "-z"), "\x00")
		printRow(append([]string{filepath.Base(dir), fmt.Sprint(files)}, b.compareWithPeers(dir)...)...)
	}

	startUp := b.measure(b.newCommand(b.dir, "--version"))
	fmt.Printf("\nStart-up alone, as `agentgate --version`: %v.\n", startUp)
	printHeader("Repository", "`git status`", "`diff` of one commit", "`can`", "`hook`", "`log`, commits a second")
	for _, dir := range dirs {
		status := b.measure(command{dir: dir, args: []string{"git", "status"}})
		can := formatWithRatio(b.measure(b.newCommand(dir, "can", "Bash(git push)")), startUp)
		printRow(
			filepath.Base(dir),
			status.String(),
			b.timeDiff(dir, status),
			can,
			b.timeHook(dir, startUp),
			b.timeLog(dir),
		)
	}
}

// copyRepository copies a checkout, without the files through which it could make a peer run its code.
func (b *bench) copyRepository(original string) string {
	dir := b.createDirectory(filepath.Join("real", filepath.Base(original)))
	b.exec(original, "cp", "-a", ".", dir)
	b.exec(dir, "git", "reset", "--quiet") // the copy's index is out of date
	for _, pattern := range []string{"*cclint*", "*claudelint*"} {
		for _, path := range must(filepath.Glob(filepath.Join(dir, pattern))) {
			panicOnError(os.RemoveAll(path))
		}
	}
	return dir
}

// timeDiff times the newest commit that changed Claude Code's configuration.
func (b *bench) timeDiff(dir string, status timing) string {
	newest := []string{"git", "log", "-1", "--first-parent", "--min-parents=1", "--format=%H", "--", ".claude"}
	sha := b.exec(dir, slices.Concat(newest, definitionPaths)...)
	if sha == "" {
		return "no such commit"
	}
	return formatWithRatio(b.measure(b.newCommand(dir, "diff", sha+"^", sha)), status)
}

// timeHook times the editing hook on the first definition, which is in .claude if any is.
func (b *bench) timeHook(dir string, startUp timing) string {
	paths := b.exec(dir, slices.Concat([]string{"git", "ls-files", "-z", "--"}, definitionPaths)...)
	definitions := strings.Split(paths, "\x00")
	inClaude := slices.IndexFunc(definitions, func(path string) bool { return strings.HasPrefix(path, ".claude/") })
	path := definitions[max(inClaude, 0)]
	if path == "" {
		return "no such file"
	}
	hook := b.newCommand(dir, "hook")
	hook.input = fmt.Sprintf(`{"tool_input": {"file_path": %s}}`, must(json.Marshal(filepath.Join(dir, path))))
	return formatWithRatio(b.measure(hook), startUp)
}

// timeLog runs once, because it is long enough to need no repeating.
func (b *bench) timeLog(dir string) string {
	limit := fmt.Sprint("-n", sampleCommits)
	took, memory := b.runWithPeakMemory(b.newCommand(dir, "log", limit))
	if took.median < sampleTimeout {
		limit = fmt.Sprint("-n", logCommits)
		took, memory = b.runWithPeakMemory(b.newCommand(dir, "log", limit))
	}
	if took.hasFailed() {
		return took.String()
	}
	commits := must(strconv.Atoi(b.exec(dir, "git", "rev-list", "--count", "--first-parent", limit, "HEAD")))
	return fmt.Sprintf("%.0f, of %d, in %s", float64(commits)/took.median.Seconds(), commits, memory)
}
