package frontmatter

import (
	"agentgate/internal/model"
)

// The reasons why Claude Code does not read a file's frontmatter, or does not load the file.
const (
	NoFrontmatter model.ProblemCode = "no-frontmatter" // the first line is not ---
	BadEncoding   model.ProblemCode = "bad-encoding"   // UTF-16, a byte order mark, or bare CR line ends
	Unclosed      model.ProblemCode = "unclosed"
	InvalidYAML   model.ProblemCode = "invalid-yaml"
	NotAMap       model.ProblemCode = "not-a-map"
	TooComplex    model.ProblemCode = "too-complex" // past a limit of ours, so the file may well load
	TooLarge      model.ProblemCode = "too-large"
	MissingField  model.ProblemCode = "missing-field" // no name or no description, as text
	BadName       model.ProblemCode = "bad-name"
	BadHooks      model.ProblemCode = "bad-hooks"

	WrongExtension model.ProblemCode = "wrong-extension"
	WrongFileName  model.ProblemCode = "wrong-file-name" // skill.md for SKILL.md
	WrongDepth     model.ProblemCode = "wrong-depth"     // a skill that is not at skills/NAME/SKILL.md
	Shadowed       model.ProblemCode = "shadowed"        // a command that has a skill's name
)
