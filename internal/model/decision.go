package model

// Decision is what happens to a call.
type Decision string

// The decisions. An Engine never answers Absent, because it does not know which tools a caller has.
const (
	DecisionAllow  Decision = "allow"
	DecisionAsk    Decision = "ask"
	DecisionDeny   Decision = "deny"
	DecisionAbsent Decision = "absent"
)

// Call is one use of a tool. It is written like a permission rule: Bash(git push), Read(.env) or mcp__db__query.
type Call struct {
	Tool string
	// Argument is the command, path, URL or name that rules are matched against. A relative path starts from the
	// directory that Claude Code runs in.
	Argument string
}

// String writes the call as ParseCall reads it. The zero Call is "".
func (c Call) String() string {
	if c.Argument == "" {
		return c.Tool
	}
	return c.Tool + "(" + c.Argument + ")"
}
