package transcript_test

import (
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"agentgate/internal/provider/claude/transcript"
)

func TestRuns(t *testing.T) {
	const (
		opening = `{"cwd":"/src/app","message":{"content":"Review it."}}` + "\n"
		read    = `{"message":{"content":[{"type":"tool_use","name":"Read"},{"type":"text"}]}}` + "\n"
		quoted  = `{"message":{"content":"{\"type\":\"tool_use\",\"name\":\"Bash\"}"}}` + "\n"
	)
	long := `{"message":{"content":"` + strings.Repeat("x", 1<<20) + `"}}` + "\n"
	tests := []struct {
		name, text string
		reads      int
		damaged    bool
	}{
		{name: "two calls", text: opening + read + read, reads: 2},
		{name: "a call that is only quoted", text: opening + quoted + read, reads: 1},
		{name: "a long line", text: opening + long + read, reads: 1},
		{name: "a line that was cut", text: opening + read[:50] + "\n" + read, reads: 1, damaged: true},
	}
	for _, test := range tests {
		config := fstest.MapFS{}
		for _, directory := range []string{"-src-app", "-src-other"} {
			stem := "projects/" + directory + "/session/subagents/agent-1"
			config[stem+".meta.json"] = &fstest.MapFile{Data: []byte(`{"agentType":"reviewer"}`)}
			config[stem+".jsonl"] = &fstest.MapFile{Data: []byte(test.text)}
		}
		runs, err := transcript.ListRuns(config, "/src/app")
		if err != nil || len(runs) != 1 {
			t.Fatalf("%s: got %v, %v", test.name, runs, err)
		}
		run := runs[0]
		sameCalls := maps.Equal(run.Calls, map[string]int{"Read": test.reads})
		if run.Agent != "reviewer" || run.Dir != "/src/app" || !sameCalls || run.Damaged != test.damaged {
			t.Errorf("%s: got %+v", test.name, run)
		}
	}
}
