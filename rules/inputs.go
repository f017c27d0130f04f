package rules

import (
	"slices"
	"strings"

	"agentgate/internal/model"
	"agentgate/internal/prose"
	"agentgate/internal/provider"
	"agentgate/internal/source"
	"agentgate/internal/workflow"
)

// The checks that every provider shares.
type (
	documentCheck    = CheckFunc[*documentInput]
	programsCheck    = CheckFunc[*programsInput]
	subjectCheck     = CheckFunc[*subjectInput]
	exposureCheck    = CheckFunc[*exposureInput]
	unreadableCheck  = CheckFunc[*unreadableInput]
	suppressionCheck = CheckFunc[*suppressionInput]
)

// documentInput holds only what a file's content determines, so that the findings can be cached by content.
type documentInput struct {
	Reporter
	File     *model.File
	Fields   *source.Value // nil if File does not parse
	Keywords []prose.Hit
}

// programsInput is the programs of one file, plugin or job.
type programsInput struct {
	Reporter
	Programs []provider.Program
}

// subjectInput is a session, an agent, a skill, a plugin or a job.
type subjectInput struct {
	Reporter
	View provider.Subject
	run  *Run
}

type exposureInput struct {
	Reporter
	Exposure *workflow.Exposure
}

type unreadableInput struct {
	Reporter
	Message string
}

// suppressionInput is a document that has a suppression comment, after all other checks.
type suppressionInput struct {
	Reporter
	Document provider.Document
	Findings []*model.Finding // those in Document
	RuleIDs  []string
}

type documentKey struct {
	file   model.File
	parser string
}

type documentResult struct {
	keywords []prose.Hit
	findings []*model.Finding // without a subject; never modified
}

// analyzeDocument scans a document and checks it, once for each run and once for each content in the cache.
func (r *Run) analyzeDocument(document provider.Document) *documentResult {
	analyze := func() *documentResult {
		input := &documentInput{
			Reporter: Reporter{IsSingleFile: true},
			File:     document.File,
			Fields:   document.Fields,
			Keywords: r.Registry.getScanner().Scan(document.File.Text),
		}
		return &documentResult{keywords: input.Keywords, findings: r.documentChecks.Run(input)}
	}
	if r.Cache == nil {
		return r.documents.Get(documentID{document.File, document.Fields}, analyze)
	}
	return r.Cache.documents.Get(documentKey{file: *document.File, parser: document.Parser}, func() *documentResult {
		r.Cache.byteCount.Add(int64(len(document.File.Text)))
		return analyze()
	})
}

// documentID identifies a parsed file within one run, without hashing its text.
type documentID struct {
	file   *model.File
	fields *source.Value
}

// ScanKeywords returns the occurrences of all rules' keywords in document.
func (r *Run) ScanKeywords(document provider.Document) []prose.Hit {
	return r.analyzeDocument(document).keywords
}

// CheckDocument runs the shared checks on a file's content.
func (r *Run) CheckDocument(document provider.Document) []*model.Finding {
	if r.IsExcluded(document.File.Path) {
		return nil
	}
	var findings []*model.Finding
	for _, cached := range r.analyzeDocument(document).findings {
		finding := *cached
		finding.Span.File = document.File
		setSubject(&finding, document.Subject)
		findings = append(findings, &finding)
	}
	return findings
}

// CheckPrograms runs the shared checks on a list of programs.
func (r *Run) CheckPrograms(list provider.ProgramList) []*model.Finding {
	isSingleFile := list.Path != ""
	isChecked := func(each provider.Program) bool {
		return r.isChecked(each.Command) || r.isChecked(each.Args) || r.isChecked(each.URL)
	}
	if isSingleFile && r.IsExcluded(list.Path) || !slices.ContainsFunc(list.Programs, isChecked) {
		return nil
	}
	reporter := Reporter{Subject: list.Subject, IsSingleFile: isSingleFile}
	return r.programChecks.Run(&programsInput{Reporter: reporter, Programs: list.Programs})
}

// isChecked reports whether value is not nil, and a finding on it could pass the filter.
func (r *Run) isChecked(value *source.Value) bool {
	return value != nil && (value.Span.IsZero() || !r.IsExcluded(value.Span.File.Path))
}

// CheckSubject runs the shared checks on a subject.
func (r *Run) CheckSubject(subject provider.Subject) []*model.Finding {
	id := subject.ID()
	isSingleFile := id.Kind == model.KindAgent || id.Kind == model.KindSkill
	if isSingleFile && r.IsExcluded(subject.LocateInTree(model.Span{}).File.Path) {
		return nil
	}
	return r.subjectChecks.Run(&subjectInput{Subject: id, IsSingleFile: isSingleFile, View: subject, run: r})
}

func (r *Run) checkExposure(job provider.ExposedJob) []*model.Finding {
	return SelectChecks[*exposureInput](r.Registry).Run(&exposureInput{Subject: job.Subject, Exposure: job.Exposure})
}

func (r *Run) checkUnreadable(source provider.UnreadableSource) []*model.Finding {
	return r.unreadableChecks.Run(&unreadableInput{Subject: source.Subject, Message: source.Message})
}

// ApplySuppressions marks the findings that the documents' comments suppress. It returns the findings about the
// comments themselves.
func (r *Run) ApplySuppressions(documents []provider.Document, findings []*model.Finding) []*model.Finding {
	var findingsByPath map[string][]*model.Finding
	var ruleIDs []string
	var commentFindings []*model.Finding
	for _, document := range documents {
		if !strings.Contains(document.Frontmatter.Text(), suppressionMarker) {
			continue
		}
		if findingsByPath == nil {
			ruleIDs = r.Registry.ListIDs()
			findingsByPath = map[string][]*model.Finding{}
			for _, finding := range findings {
				findingsByPath[finding.Path] = append(findingsByPath[finding.Path], finding)
			}
		}
		commentFindings = append(commentFindings, r.suppressionChecks.Run(&suppressionInput{
			Subject: document.Subject, IsSingleFile: true,
			Document: document, Findings: findingsByPath[document.File.Path], RuleIDs: ruleIDs,
		})...)
	}
	return commentFindings
}
