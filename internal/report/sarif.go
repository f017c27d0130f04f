package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/policy"
	"agentgate/internal/review"
	"agentgate/rules"
)

// These are the parts of SARIF 2.1.0 that GitHub's code scanning requires or uses. See "SARIF support for code
// scanning" in GitHub's documentation.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool       sarifTool     `json:"tool"`
		ColumnKind string        `json:"columnKind"`
		Results    []sarifResult `json:"results"`
	}
	sarifTool struct {
		Driver sarifDriver `json:"driver"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID      string             `json:"id"`
		Short   sarifText          `json:"shortDescription"`
		Full    sarifText          `json:"fullDescription"`
		Help    sarifText          `json:"help"`
		Default sarifConfiguration `json:"defaultConfiguration"`
	}
	sarifConfiguration struct {
		Level string `json:"level"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifResult struct {
		RuleID       string            `json:"ruleId"`
		Level        string            `json:"level"`
		Message      sarifText         `json:"message"`
		Locations    [1]sarifLocation  `json:"locations"`
		Fingerprints map[string]string `json:"partialFingerprints"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region sarifRegion `json:"region"`
		} `json:"physicalLocation"`
	}
	sarifRegion struct {
		StartLine   int `json:"startLine"`
		StartColumn int `json:"startColumn"`
		EndLine     int `json:"endLine"`
		EndColumn   int `json:"endColumn"`
	}
)

// unreviewedRuleID is the SARIF rule for a changed file that agentgate does not review.
const unreviewedRuleID = "unreviewed"

// formatGrantRuleID returns the SARIF rule for grants of a risk.
func formatGrantRuleID(risk model.Risk) string { return "new-power/" + string(risk) }

// sarifWriter collects the results of one run.
type sarifWriter struct {
	rules   []sarifRule
	results []sarifResult
	seen    map[string]int // how often each identity has occurred
}

// WriteSARIF writes findings for code scanning tools. It leaves out suppressed findings, because GitHub ignores SARIF's
// suppressions and would open an alert for each.
func WriteSARIF(w io.Writer, findings []*model.Finding, all []*rules.Rule, version string) error {
	return newSARIFWriter(findings, all).write(w, version)
}

// WriteReviewSARIF writes a review's new findings, grants and unreviewed files for code scanning tools.
func WriteReviewSARIF(w io.Writer, r *review.Review, all []*rules.Rule, version string) error {
	s := newSARIFWriter(r.Findings, all)
	for _, risk := range model.Risks {
		summary := "The change gives a coding agent a new grant (" + strings.ToLower(formatRiskHeading(risk)) + ")."
		s.addRule(
			formatGrantRuleID(risk),
			model.SeverityWarning,
			summary,
			"Check that the grant is intended before you merge.",
		)
	}
	s.addRule(
		unreviewedRuleID,
		model.SeverityNotice,
		"agentgate does not review this file.",
		"Read the change yourself.",
	)

	for _, cause := range listGrantAnnotations(r) {
		// A result must have a location. With no file responsible, what differs is the policy or the release that it
		// names.
		cause.Path = cmp.Or(cause.Path, policy.RepositoryPath)
		slices.Sort(cause.grantIDs)
		s.addResult(formatGrantRuleID(cause.risk), model.Digest(cause.grantIDs...), cause.Annotation)
	}
	for _, file := range r.Unreviewed {
		location := model.Location{Path: file.Path, Line: 1}
		annotation := Annotation{Location: location, Severity: model.SeverityNotice, Message: file.Reason}
		s.addResult(unreviewedRuleID, model.Digest(file.Path), annotation)
	}
	return s.write(w, version)
}

func newSARIFWriter(findings []*model.Finding, all []*rules.Rule) *sarifWriter {
	s := &sarifWriter{seen: map[string]int{}}
	for _, rule := range all {
		s.addRule(rule.ID, rule.Severities[0], rule.Summary, rule.Explanation)
	}
	for _, finding := range findings {
		if finding.Suppressed == "" {
			annotation := Annotation{Location: finding.Location, Severity: finding.Severity, Message: finding.Message}
			s.addResult(finding.Rule, model.Digest(finding.Rule, finding.Path, finding.Value), annotation)
		}
	}
	return s
}

func (s *sarifWriter) addRule(id string, severity model.Severity, summary, explanation string) {
	const maxDescription = 1024 // GitHub's limit
	s.rules = append(s.rules, sarifRule{
		ID:      id,
		Short:   sarifText{summary},
		Full:    sarifText{display.Truncate(explanation, maxDescription)},
		Help:    sarifText{explanation},
		Default: sarifConfiguration{toSARIFLevel(severity)},
	})
}

// sarifEscaper keeps a message's brackets from being read as a link.
var sarifEscaper = strings.NewReplacer("[", `\[`, "]", `\]`)

// addResult adds a result. The identity must stay the same when the line moves, so that the alert stays the same.
func (s *sarifWriter) addResult(ruleID, identity string, annotation Annotation) {
	s.seen[identity]++
	result := sarifResult{
		RuleID:  ruleID,
		Level:   toSARIFLevel(annotation.Severity),
		Message: sarifText{sarifEscaper.Replace(annotation.Message)},
		// Code scanning matches alerts by this one fingerprint.
		Fingerprints: map[string]string{"primaryLocationLineHash": fmt.Sprintf("%s:%d", identity, s.seen[identity])},
	}
	location := &result.Locations[0].Physical
	location.Artifact.URI = EscapePath(annotation.Path)
	location.Region = sarifRegion{
		StartLine:   max(annotation.Line, 1),
		StartColumn: max(annotation.Column, 1),
		EndLine:     max(annotation.Line, 1),
		EndColumn:   max(annotation.EndColumn, 1),
	}
	s.results = append(s.results, result)
}

func (s *sarifWriter) write(w io.Writer, version string) error {
	run := sarifRun{
		Tool:       sarifTool{sarifDriver{Name: "agentgate", Version: version, Rules: s.rules}},
		ColumnKind: "unicodeCodePoints",
		Results:    s.results,
	}
	return WriteJSON(w, sarifLog{
		Schema:  "https://json.schemastore.org/sarif-2.1.0.json",
		Version: "2.1.0",
		Runs:    []sarifRun{run},
	})
}

func toSARIFLevel(severity model.Severity) string {
	if severity == model.SeverityNotice {
		return "note"
	}
	return string(severity)
}
