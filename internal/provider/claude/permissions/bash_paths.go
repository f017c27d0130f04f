package permissions

import (
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/shell"
)

// checkAfterChdir returns an ask verdict for a command that is safe only in the initial working directory.
func (e *Engine) checkAfterChdir(c command, dir string) verdict {
	if dir == workingDir {
		return allowReadOnly()
	}
	inner := c.stripWrappers()
	if inner.Program() == "git" {
		return newVerdict(model.DecisionAsk, "git may run another repository's hooks after `cd`")
	}
	if len(c.Writes) > 0 || len(parseArguments(inner).listWrittenPaths()) > 0 {
		return newVerdict(model.DecisionAsk, "a write after `cd` always needs approval")
	}
	if e.strict && parseArguments(inner).readsFiles() && e.hasRules(model.DecisionDeny, "Read") {
		return newVerdict(
			model.DecisionAsk,
			"after `cd`, Claude Code cannot check the files that it reads against the deny rules",
		)
	}
	return allowReadOnly()
}

func (c command) resolveNextDirectory(dir string) string {
	if c.Program() != "cd" {
		return dir
	}
	if len(c.Words) == 1 {
		return homeDir
	}
	return resolvePath(dir, c.Words[len(c.Words)-1].Value)
}

// restrictPaths applies the Read and Edit rules to the paths that a command names.
func (e *Engine) restrictPaths(c command, dir string) verdict {
	inner, _ := c.stripWrappers().stripWrapper([]string{"env"})
	arguments := parseArguments(inner)
	result := allowReadOnly()
	for _, w := range e.listReadPaths(c, arguments) {
		hasParentSegment := !e.strict && strings.Contains(w.Value, "/../") // the lenient checks ask about such a path
		result = result.and(e.checkPathDenied("Read", resolvePath(dir, w.Value)).requireForCertainty(!hasParentSegment))
	}
	for _, w := range slices.Concat(c.Writes, e.listWrittenPaths(arguments)) {
		file := resolvePath(dir, w.Value)
		result = result.and(e.checkPathDenied("Edit", file))
		if isProtected(file) {
			result = result.and(askProtectedPath())
		}
	}
	if arguments.name == "rm" || arguments.name == "rmdir" {
		for _, w := range arguments.operands {
			if isCritical(resolvePath(dir, strings.TrimSuffix(w.Value, "*"))) && !w.IsDynamic {
				removal := newVerdict(model.DecisionAsk, "removing this directory needs approval in every mode")
				removal.critical = true
				result = result.and(removal)
			}
		}
	}
	return result
}

func (e *Engine) checkPathDenied(group, file string) verdict {
	if denyRule := e.findRule(model.DecisionDeny, group, file); denyRule != nil && file != workingDir {
		return newRuleVerdict(denyRule)
	}
	return allowReadOnly()
}

func (e *Engine) listReadPaths(c command, arguments arguments) []shell.Word {
	paths := arguments.listReadPaths()
	if !e.strict {
		if arguments.program.StrictPathsOnly {
			return nil
		}
		return paths
	}
	if (arguments.name == "cp" || arguments.name == "mv") && len(arguments.operands) > 0 {
		paths = arguments.operands[:len(arguments.operands)-1]
	}
	if arguments.name == "sed" {
		paths = arguments.listPaths() // it reads a file that it edits, too
	}
	return slices.Concat(paths, c.Reads)
}

func (e *Engine) listWrittenPaths(arguments arguments) []shell.Word {
	if arguments.name == "tee" && !e.strict {
		return nil
	}
	return arguments.listWrittenPaths()
}

// checkPaths returns an ask verdict for a path that no Bash rule can allow: one outside the working directories, or the
// target of a redirection.
func (e *Engine) checkPaths(c command, dir string) verdict {
	arguments := parseArguments(c.stripWrappers())
	result := allowReadOnly()
	for _, w := range e.listReadPaths(c, arguments) {
		file := resolvePath(dir, w.Value)
		switch {
		case w.IsDynamic && !e.strict:
			result = result.and(allowUncertain("it depends on the path that the shell makes of a variable"))
		case strings.Contains(w.Value, "$"):
			result = result.and(newVerdict(model.DecisionAsk, "a path with `$` in it always needs approval"))
		case !e.isWorkingPath(file):
			result = result.and(e.checkOutsideRead(file))
		case !e.strict && dir != workingDir && strings.HasPrefix(w.Value, ".."):
			result = result.and(allowUncertain("this release may resolve the path from the directory before `cd`"))
		}
	}
	for _, w := range e.listWrittenPaths(arguments) {
		switch file := resolvePath(dir, w.Value); {
		case w.HasGlob:
			result = result.and(newVerdict(model.DecisionAsk, "a write to a glob always needs approval"))
		case !e.isWorkingPath(file) && e.findRule(model.DecisionAllow, "Edit", file) != nil:
			result = result.and(allowUncertain("an `Edit` rule may let a command write outside the project"))
		case !e.isWorkingPath(file):
			result = result.and(askOutsidePath())
		}
	}
	if e.strict && readsThroughXargs(c) &&
		(e.hasRules(model.DecisionDeny, "Read") || e.hasRules(model.DecisionAsk, "Read")) {
		result = result.and(
			newVerdict(model.DecisionAsk, "Claude Code cannot check the files that `xargs` reads against the rules"),
		)
	}
	if (arguments.name == "cp" || arguments.name == "mv") && len(arguments.options) > 0 {
		result = result.and(newVerdict(model.DecisionAsk, "`cp` and `mv` need approval if they have options"))
	}
	for _, w := range c.Writes {
		result = result.and(e.checkRedirect(w, dir))
	}
	return result
}

func (e *Engine) checkOutsideRead(file string) verdict {
	if e.findRule(model.DecisionAllow, "Read", file) != nil {
		return allowReadOnly()
	}
	if e.findRule(model.DecisionAllow, "Edit", file) != nil {
		return allowUncertain("an `Edit` rule may let a command read outside the project")
	}
	return askOutsidePath()
}

func readsThroughXargs(c command) bool {
	inner, wrapped := c.stripWrappers().stripWrapper([]string{"xargs"})
	use := parseArguments(inner).program.Paths
	return wrapped && (use == catalog.ReadsPaths || use == catalog.ReadsPathsAfterFirst)
}

func askOutsidePath() verdict {
	return newVerdict(model.DecisionAsk, "it names a path outside the working directories")
}

func (e *Engine) checkRedirect(target shell.Word, dir string) verdict {
	file := resolvePath(dir, target.Value)
	if target.IsDynamic || target.HasGlob || strings.HasPrefix(target.Value, "~") {
		return newVerdict(model.DecisionAsk, "the shell expands the target of its redirection")
	}
	if allowRule := e.findRule(model.DecisionAllow, "Edit", file); allowRule != nil {
		return newRuleVerdict(allowRule)
	}
	if e.acceptsEdits() && e.isWorkingPath(file) {
		return e.allowAcceptedEdit()
	}
	return newVerdict(model.DecisionAsk, "its redirection writes a file that no `Edit` rule allows")
}
