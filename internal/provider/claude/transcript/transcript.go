// Package transcript reads which tools subagents called from Claude Code's local transcripts. It keeps nothing else
// of what they hold.
//
// The layout is that of the recordings in cmd/agentgate/testdata/transcripts. A run of a subagent is the file
// projects/DIRECTORY/SESSION/subagents/agent-ID.jsonl, and agent-ID.meta.json beside it names the agent.
package transcript

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"unicode/utf16"
)

// maxDirectoryNameLength is the length at which Claude Code cuts a project's directory name and adds a hash.
const maxDirectoryNameLength = 200

// Run is one run of a subagent.
type Run struct {
	Agent string
	// Dir is the working directory in which the run started.
	Dir string
	// Calls counts the calls of each tool, whether or not they were permitted.
	Calls map[string]int
	// Damaged is set if a line that may hold a call could not be read.
	Damaged bool
}

// ListRuns reads the runs of the sessions that may have started in root or below it. The caller should check each run's
// Dir, because different paths can share a directory. The file system is Claude Code's configuration directory.
func ListRuns(config fs.FS, root string) ([]Run, error) {
	directories, err := fs.ReadDir(config, "projects")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var runs []Run
	for _, directory := range directories {
		if !strings.HasPrefix(directory.Name(), EncodeDirectoryName(root)) {
			continue
		}
		err := fs.WalkDir(
			config,
			path.Join("projects", directory.Name()),
			func(at string, _ fs.DirEntry, err error) error {
				stem, isMeta := strings.CutSuffix(at, ".meta.json")
				if err != nil || !isMeta {
					return err
				}
				run, err := readRun(config, stem)
				if errors.Is(err, fs.ErrNotExist) {
					return nil // the run has only just started, or is being cleaned up
				}
				runs = append(runs, run)
				return err
			},
		)
		if err != nil {
			return nil, fmt.Errorf("cannot read the transcripts: %w", err)
		}
	}
	return runs, nil
}

// EncodeDirectoryName returns the name, or the start of the name, of the directory that holds the sessions started in dir.
func EncodeDirectoryName(dir string) string {
	var name []byte
	for _, unit := range utf16.Encode([]rune(dir)) { // Claude Code works on JavaScript strings
		if unit >= '0' && unit <= '9' || unit >= 'a' && unit <= 'z' || unit >= 'A' && unit <= 'Z' {
			name = append(name, byte(unit))
		} else {
			name = append(name, '-')
		}
	}
	return string(name[:min(len(name), maxDirectoryNameLength)])
}

func readRun(config fs.FS, stem string) (Run, error) {
	data, err := fs.ReadFile(config, stem+".meta.json")
	if err != nil {
		return Run{}, err
	}
	var meta struct {
		AgentType string `json:"agentType"`
	}
	_ = json.Unmarshal(data, &meta) // a run with no name is nobody's evidence

	file, err := config.Open(stem + ".jsonl")
	if err != nil {
		return Run{}, err
	}
	defer func() { _ = file.Close() }()
	run := Run{Agent: meta.AgentType, Calls: map[string]int{}}
	return run, run.read(file)
}

// read goes through a transcript line by line, so that it never holds more than one line.
func (r *Run) read(transcript io.Reader) error {
	const maxLine = 256 << 20
	lines := bufio.NewScanner(transcript)
	lines.Buffer(nil, maxLine)
	for lines.Scan() {
		if r.Dir == "" {
			r.readDir(lines.Bytes())
		}
		// Most bytes are tool results, which need no parsing.
		if bytes.Contains(lines.Bytes(), []byte(`"tool_use"`)) {
			r.readCalls(lines.Bytes())
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		r.Damaged = true
		return nil
	}
	return lines.Err()
}

func (r *Run) readDir(line []byte) {
	var entry struct {
		Dir string `json:"cwd"`
	}
	if json.Unmarshal(line, &entry) == nil {
		r.Dir = entry.Dir
	}
}

func (r *Run) readCalls(line []byte) {
	var entry struct {
		Message struct {
			Content []struct {
				Type string `json:"type"`
				Name string `json:"name"`
			} `json:"content"`
		} `json:"message"`
	}
	if json.Unmarshal(line, &entry) != nil {
		r.Damaged = true
		return
	}
	for _, block := range entry.Message.Content {
		if block.Type == "tool_use" {
			r.Calls[block.Name]++
		}
	}
}
