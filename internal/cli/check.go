package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"agentgate/internal/builtin"
	"agentgate/internal/model"
	"agentgate/internal/report"
	"agentgate/internal/review"
	"agentgate/rules"
)

// Check is the check command.
type Check struct {
	Paths   []string `arg:"" optional:"" help:"Files or directories. Default: the current directory." placeholder:"PATH" predictor:"path"`
	Format  string   `help:"One of ${enum}." enum:"text,json,sarif,github,markdown" default:"text"`
	Fix     bool     `help:"Apply the fixes that have one right answer."`
	Notices bool     `help:"Show the notices, however many there are."`
	PolicyFlags
}

// Help is shown under the command's summary.
func (Check) Help() string {
	return `Exits with 1 if there is an error finding. A file that you name is checked, or refused with the reason.

Examples:

    agentgate check
    agentgate check --fix .claude/agents/reviewer.md
    agentgate check --format sarif > agentgate.sarif`
}

// Run checks the trees.
func (c *Check) Run(ctx context.Context, env *Env) error {
	all, err := groupTargets(c.Paths)
	if err != nil {
		return err
	}
	result := &report.Check{}
	for _, t := range all {
		if c.Format == "github" || c.Format == "sarif" {
			t.setPrefixFromRepository()
		}
		if err := c.checkTarget(ctx, env, t, result); err != nil {
			return err
		}
	}
	if err := c.writeResult(env, result); err != nil {
		return err
	}
	if review.CountFindings(result.Findings, model.SeverityError) > 0 {
		return ErrNotPassed
	}
	return nil
}

func (c *Check) checkTarget(ctx context.Context, env *Env, t *target, result *report.Check) error {
	policyFindings, policyFiles, err := t.checkPolicyFiles()
	if err != nil {
		return err
	}
	result.FileCount += policyFiles
	t.addFindings(result, policyFindings)
	if len(policyFindings) > 0 && policyFiles == len(t.namedPaths) {
		return nil // nothing else was named, and the tree may not open with a broken policy
	}

	p, findings, err := t.collectFindings(ctx, c.PolicyFlags)
	if err != nil {
		return err
	}
	if c.Fix {
		fixed, err := applyFixes(p, findings)
		if err != nil {
			return err
		}
		result.FixedCount += fixed
		p, findings, err = t.collectFindings(ctx, c.PolicyFlags)
		if err != nil {
			return err
		}
	}
	env.WriteWarnings(p.Policy.Warnings)
	t.addFindings(result, findings)
	return p.addCoverage(result)
}

// collectFindings reads the tree, and checks the parts of it that t.namedPaths cover.
func (t *target) collectFindings(ctx context.Context, flags PolicyFlags) (*Project, []*model.Finding, error) {
	t.readsInstructions = true
	p, err := t.open(ctx, flags)
	if err != nil {
		return nil, nil, err
	}
	options := rules.Options{Policy: p.Policy.Policy, Now: time.Now()}
	if t.namedPaths != nil {
		covered := p.listCoveredFiles()
		options.Filter = func(path string) bool { return covered[path] || t.covers(path) }
	}
	findings, err := p.Policy.Engine.Rules.Check(p.Snapshot, options)
	return p, findings, err
}

// CheckFile returns the findings in one file, without the suppressed ones. It fails with ErrNotConfiguration if
// neither Claude Code nor agentgate reads the file where it is.
func CheckFile(ctx context.Context, path string, flags PolicyFlags) ([]*model.Finding, error) {
	all, err := groupTargets([]string{path})
	if err != nil {
		return nil, err
	}
	all[0].onlyIfDiscovered = true
	check := Check{PolicyFlags: flags}
	var result report.Check
	err = check.checkTarget(ctx, &Env{Err: io.Discard}, all[0], &result)
	return result.Findings, err
}

func (t *target) addFindings(result *report.Check, findings []*model.Finding) {
	for _, finding := range findings {
		finding.Path = t.pathPrefix + finding.Path
		if finding.Suppressed == "" {
			result.Findings = append(result.Findings, finding)
		} else {
			result.Suppressed = append(result.Suppressed, finding)
		}
	}
}

// setPrefixFromRepository makes paths start at the top of the git repository, which is how GitHub reads them.
func (t *target) setPrefixFromRepository() {
	if root := FindProjectRoot(t.root); HasEntry(root, ".git") {
		t.setPrefixFrom(root)
	} else if workingDirectory, err := os.Getwd(); err == nil {
		t.setPrefixFrom(workingDirectory)
	}
}

func (c *Check) writeResult(env *Env, result *report.Check) (err error) {
	switch c.Format {
	case "json":
		err = report.WriteJSON(env.Out, result)
	case "sarif":
		err = report.WriteSARIF(
			env.Out,
			slices.Concat(result.Findings, result.Suppressed),
			builtin.Engine().Rules.ListRules(),
			env.Version,
		)
	case "github":
		report.WriteAnnotationCommands(env.Out, report.ListAnnotations(&review.Review{Findings: result.Findings}))
		_, err = fmt.Fprintf(env.Out, "%s. %s\n", result.FormatCounts(), result.FormatCoverage())
	case "markdown":
		_, err = io.WriteString(env.Out, report.RenderCheck(result))
	default:
		t := env.newTerminal()
		t.ShowNotices = c.Notices
		t.WriteCheck(result)
	}
	return err
}
