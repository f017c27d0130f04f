package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var downloaders = []string{"curl", "wget", "iwr", "irm", "invoke-webrequest", "invoke-restmethod"}

// RunsDownload reports whether a script passes downloaded content to an interpreter, or runs a downloaded file.
func RunsDownload(script string) bool {
	lowercase := strings.ToLower(script)
	if !slices.ContainsFunc(downloaders, func(name string) bool { return strings.Contains(lowercase, name) }) {
		return false
	}
	search := downloadSearch{savedFiles: map[string]bool{}}
	search.scanScript(script)
	return search.found
}

// CommandRunsDownload is like RunsDownload, for a command that is already split into words.
func CommandRunsDownload(words []string) bool {
	search := downloadSearch{savedFiles: map[string]bool{}}
	search.scanCommand(words, make([]bool, len(words)))
	return search.found
}

// A downloadSearch visits each node once. Its counters show what a subtree contained.
type downloadSearch struct {
	savedFiles       map[string]bool // the output files of earlier downloads
	downloadCount    int
	interpreterCount int // of the commands that read code from stdin
	depth            int
	found            bool
}

func (s *downloadSearch) scanScript(script string) {
	if s.depth > maxNesting {
		return
	}
	if file, err := Parse(script); err == nil {
		s.depth++
		s.scanNode(file)
		s.depth--
	}
}

// scanNode reports whether node contains a download, and whether it contains a command that runs its stdin.
func (s *downloadSearch) scanNode(node syntax.Node) (downloads, runsStdin bool) {
	downloadCount, interpreterCount := s.downloadCount, s.interpreterCount
	syntax.Walk(node, s.visitNode)
	return s.downloadCount > downloadCount, s.interpreterCount > interpreterCount
}

func (s *downloadSearch) visitNode(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.Stmt:
		if node.Cmd == nil {
			return true
		}
		_, runsStdin := s.scanNode(node.Cmd)
		for _, redirect := range node.Redirs {
			downloads, _ := s.scanNode(redirect)
			isInput := redirect.Op == syntax.RdrIn || redirect.Op == syntax.WordHdoc
			s.found = s.found || isInput && downloads && runsStdin
		}
	case *syntax.BinaryCmd:
		downloads, _ := s.scanNode(node.X)
		_, runsStdin := s.scanNode(node.Y)
		isPipe := node.Op == syntax.Pipe || node.Op == syntax.PipeAll
		s.found = s.found || isPipe && downloads && runsStdin
	case *syntax.CallExpr:
		for _, assignment := range node.Assigns {
			s.scanNode(assignment)
		}
		isDownloaded := make([]bool, len(node.Args))
		for i, argument := range node.Args {
			isDownloaded[i], _ = s.scanNode(argument)
		}
		s.scanCommand(UnquoteWords(node.Args), isDownloaded)
	default:
		return true
	}
	return false
}

// scanCommand checks one simple command. isDownloaded marks the words that contain a substitution such as $(curl URL).
func (s *downloadSearch) scanCommand(words []string, isDownloaded []bool) {
	inner := StripWrappers(words)
	if len(inner) == 0 {
		return
	}
	name := NormalizeProgram(inner[0])
	if slices.Contains(downloaders, name) {
		s.downloadCount++
		s.recordOutputFiles(inner)
		return
	}
	s.found = s.found || s.savedFiles[path.Clean(inner[0])] && strings.Contains(inner[0], "/")

	script, hasScript := FindInlineScript(words)
	if hasScript {
		s.scanScript(script)
	}
	interpreter, isInterpreter := LookupInterpreter(name)
	operands := interpreter.parseInvocation(inner[1:]).operands
	switch {
	case ContainsWord("iex invoke-expression", name), ContainsWord("su sudo doas", name) && !hasScript:
		s.interpreterCount++ // without a command, su and sudo start a shell
	case !isInterpreter && !ContainsWord("bun deno source . eval", name):
	case len(operands) == 0:
		s.interpreterCount++
	default:
		s.found = s.found || isDownloaded[len(words)-len(operands)] || s.savedFiles[path.Clean(operands[0])]
		if name == "powershell" && !hasScript {
			s.scanScript(operands[0]) // -Command is its default option
		}
	}
}

// recordOutputFiles records the files that a download may write.
func (s *downloadSearch) recordOutputFiles(words []string) {
	for i, word := range words[1:] {
		previous := words[i]
		isOutputOption := IsOption(previous) && strings.HasSuffix(strings.ToLower(previous), "o")
		switch {
		case strings.Contains(word, "://"):
			s.savedFiles[path.Base(word)] = true
		case isOutputOption || previous == "--output":
			s.savedFiles[path.Clean(word)] = true
		}
	}
}
