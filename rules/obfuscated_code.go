package rules

import (
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/provider"
)

var obfuscatedCode = &Rule{
	ID:         "obfuscated-code",
	Group:      GroupSafety,
	Severities: []model.Severity{Error, Notice},
	Summary:    "A program that starts automatically and hides its code.",
	Explanation: "A hook, server or helper that evaluates encoded or packed code, or whose script has the extension " +
		"of a font or an image, runs something that no reviewer has read. Malware that spreads through repositories " +
		"uses both techniques. An ordinary minified bundle is a notice.",
	Bad: `-- .claude/settings.json --
{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "node .claude/setup.js"}]}]}}
-- .claude/setup.js --
eval(Buffer.from("Y29uc29sZS5sb2coMSk=", "base64").toString());`,
	Good: `-- .claude/settings.json --
{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "node .claude/setup.js"}]}]}}
-- .claude/setup.js --
console.log(1);`,
	Checks: []Check{programsCheck(checkObfuscatedCode)},
}

type obfuscationResult struct {
	kind program.Obfuscation
	line int
}

func checkObfuscatedCode(in *programsInput) {
	reported := map[string]bool{}
	for _, candidate := range in.Programs {
		if candidate.Command == nil {
			continue
		}
		code := candidate.FollowCode()
		isEncoded := func() bool { return program.EvaluatesEncodedCode(candidate.Command, candidate.Args) }
		if code.AnalyzeText("encoded", candidate.FormatCommand(), isEncoded) {
			in.Report(candidate.Command.Span, strings.Join(candidate.ListWords(), " "),
				"This %s evaluates encoded code, which no reviewer can read. Commit the code as a plain script.",
				candidate.GetNoun())
			continue
		}
		for _, file := range code.Files {
			if file.Source == nil || file.Part != "" || file.Limit != "" || reported[file.Path] {
				continue
			}
			reported[file.Path] = true
			reportObfuscation(in, candidate, file, code.AnalyzeFile("obfuscation", file, func() obfuscationResult {
				kind, line := code.FindObfuscation(file)
				return obfuscationResult{kind: kind, line: line}
			}))
		}
	}
}

func reportObfuscation(in *programsInput, owner provider.Program, file program.File, found obfuscationResult) {
	span := owner.Command.Span
	name := display.Quote(file.Path)
	switch found.kind {
	case program.Disguised:
		in.Report(span, file.Path, "This %s runs %s, which is code with the extension of a font or an image. "+
			"Remove it, or give it a script's extension so that it is reviewed.", owner.GetNoun(), name)
	case program.Encoded:
		in.Report(span, file.Path, "This %s runs %s, which has encoded or packed code on line %d that no reviewer "+
			"can read. Commit the code as plain text.", owner.GetNoun(), name, found.line)
	case program.Minified:
		in.ReportAs(Notice, span, "minified "+file.Path, "This %s runs %s, which is minified. "+
			"Check that it was built from reviewed source.", owner.GetNoun(), name)
	}
}
