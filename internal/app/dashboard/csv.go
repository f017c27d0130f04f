package dashboard

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"agentgate/internal/app/store"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/xslices"
)

// exportBatchSize is how many rows an export holds in memory.
const exportBatchSize = 1000

// A csvColumn is a heading, and how to fill its cell. New columns go at the end, so that scripts keep working.
type csvColumn[Row any] struct {
	heading string
	cell    func(*Row) string
}

func listSubjectColumns() []csvColumn[apiSubject] {
	type row = apiSubject
	return []csvColumn[row]{
		{"repository", func(s *row) string { return s.Repository }},
		{"agent", func(s *row) string { return s.Name }},
		{"scope", func(s *row) string { return s.Scope }},
		{"path", func(s *row) string { return s.Path }},
		{"capabilities", func(s *row) string { return formatCapabilities(s.Capabilities) }},
		{"reaches", func(s *row) string { return formatCapabilities(s.Reaches) }},
		{"tools", func(s *row) string { return joinWords(s.Foreground.Tools) }},
		{"except", func(s *row) string { return joinWords(s.Foreground.Except) }},
		{"model", func(s *row) string { return s.Model }},
		{"permission_mode", func(s *row) string { return s.PermissionMode }},
		{"errors", func(s *row) string { return strconv.Itoa(s.Errors) }},
		{"warnings", func(s *row) string { return strconv.Itoa(s.Warnings) }},
		{"unknown_tools", func(s *row) string { return joinWords(s.Unknown) }},
		{"kind", func(s *row) string { return string(s.Kind) }},
		{"risk", func(s *row) string { return string(s.Risk) }},
		{"index_problem", func(s *row) string { return s.IndexProblem }},
		{"provider", func(s *row) string { return s.Provider.String() }},
	}
}

func listAnswerColumns() []csvColumn[apiSubject] {
	return []csvColumn[apiSubject]{
		{"certain", func(s *apiSubject) string { return strconv.FormatBool(s.Answer.Certain) }},
		{"reason", func(s *apiSubject) string { return s.Answer.Reason }},
		{"outcome", func(s *apiSubject) string { return s.Answer.Outcome }},
		{"sandbox", func(s *apiSubject) string { return string(s.Answer.Sandbox) }},
		{"program", func(s *apiSubject) string { return string(s.Answer.Program) }},
		{"answer_path", func(s *apiSubject) string { return s.Answer.Path }},
		{"answer_line", func(s *apiSubject) string { return strconv.Itoa(s.Answer.Line) }},
	}
}

func listGrantColumns() []csvColumn[apiGrant] {
	type row = apiGrant
	return []csvColumn[row]{
		{"at", func(g *row) string { return formatTimestamp(&g.At) }},
		{"repository", func(g *row) string { return g.Repository }},
		{"kind", func(g *row) string { return string(g.Kind) }},
		{"name", func(g *row) string { return g.Name }},
		{"scope", func(g *row) string { return g.Scope }},
		{"grant", func(g *row) string { return g.Grant }},
		{"direction", func(g *row) string { return string(g.Direction) }},
		{"risk", func(g *row) string { return string(g.Risk) }},
		{"capabilities", func(g *row) string { return formatCapabilities(g.Capabilities) }},
		{"state", func(g *row) string { return g.State }},
		{"branch", func(g *row) string { return g.Branch }},
		{"authors", func(g *row) string { return joinWords(g.Authors) }},
		{"approved_by", func(g *row) string { return joinWords(g.ApprovedBy) }},
		{"approved_at", func(g *row) string { return formatTimestamp(g.ApprovedAt) }},
		{"merged_by", func(g *row) string { return g.MergedBy }},
		{"unapproved", func(g *row) string { return strconv.FormatBool(g.Unapproved) }},
		{"approvals", func(g *row) string { return formatDecisions(g.Approvals) }},
		{"other_decisions", func(g *row) string { return formatDecisions(g.OtherDecisions) }},
		{"unattributed_approvers", func(g *row) string { return joinWords(g.UnattributedApprovers) }},
		{"summary", func(g *row) string { return g.Summary }},
		{"held", func(g *row) string { return strconv.FormatBool(g.Persistent) }},
		{"sequence", func(g *row) string { return strconv.FormatInt(g.Sequence, 10) }},
		{"key", func(g *row) string { return g.Key }},
		{"url", func(g *row) string { return g.URL }},
		{"provider", func(g *row) string { return g.Provider.String() }},
		{"opened_by", func(g *row) string { return g.OpenedBy }},
		{"pushed_by", func(g *row) string { return joinWords(g.PushedBy) }},
		{"via", func(g *row) string { return strings.Join(xslices.Map(g.Via, formatSideMerge), "; ") }},
		{"renamed", func(g *row) string { return formatOtherName(g.Renamed) }},
		{"at_estimated", func(g *row) string { return strconv.FormatBool(g.Estimated) }},
		{"previous_branch", func(g *row) string { return g.PreviousBranch }},
		{"commit", func(g *row) string { return g.Commit }},
	}
}

type csvChange struct {
	apiChange
	summary             string
	grantedCapabilities model.Capability
}

func listChangeColumns() []csvColumn[csvChange] {
	type row = csvChange
	return []csvColumn[row]{
		{"at", func(c *row) string { return formatTimestamp(&c.At) }},
		{"repository", func(c *row) string { return c.Repository }},
		{"agent", func(c *row) string { return c.Name }},
		{"scope", func(c *row) string { return c.Scope }},
		{"status", func(c *row) string { return string(c.Status) }},
		{"widens", func(c *row) string { return strconv.FormatBool(c.Widens) }},
		{"capabilities", func(c *row) string { return formatCapabilities(c.grantedCapabilities) }},
		{"gained", func(c *row) string { return joinWords(c.Gained) }},
		{"lost", func(c *row) string { return joinWords(c.Lost) }},
		{"summary", func(c *row) string { return c.summary }},
		{"state", func(c *row) string { return c.State }},
		{"author", func(c *row) string { return c.Author }},
		{"approved_by", func(c *row) string { return joinWords(c.ApprovedBy) }},
		{"url", func(c *row) string { return c.URL }},
		{"kind", func(c *row) string { return string(c.Kind) }},
		{"branch", func(c *row) string { return c.Branch }},
		{"authors", func(c *row) string { return joinWords(c.Authors) }},
		{"approved_at", func(c *row) string { return formatTimestamp(c.ApprovedAt) }},
		{"merged_by", func(c *row) string { return c.MergedBy }},
		{"provider", func(c *row) string { return c.Provider.String() }},
		{"opened_by", func(c *row) string { return c.OpenedBy }},
		{"pushed_by", func(c *row) string { return joinWords(c.PushedBy) }},
		{"at_estimated", func(c *row) string { return strconv.FormatBool(c.Estimated) }},
		{"previous_branch", func(c *row) string { return c.PreviousBranch }},
		{"commit", func(c *row) string { return c.Commit }},
	}
}

func joinWords(list []string) string { return strings.Join(list, " ") }

func formatCapabilities(set model.Capability) string { return joinWords(set.Names()) }

func formatTimestamp(t *time.Time) string {
	if t == nil {
		return ""
	}
	return t.Format(time.RFC3339)
}

func formatSideMerge(merge apiSideMerge) string {
	text := fmt.Sprintf("#%d into %s by %s at %s", merge.Pull, merge.Branch, merge.MergedBy, formatTimestamp(&merge.At))
	if len(merge.Approvals) > 0 {
		text += ", approved by " + joinWords(xslices.Map(merge.Approvals, func(d apiDecision) string { return d.By }))
	}
	return text
}

// formatOtherName returns a renamed subject's other name, with its scope if that is a nested one.
func formatOtherName(subject *model.Subject) string {
	if subject == nil {
		return ""
	}
	return strings.TrimSuffix(subject.Name+" in "+subject.Scope, " in .")
}

func formatDecisions(decisions []apiDecision) string {
	return strings.Join(xslices.Map(decisions, func(d apiDecision) string {
		return strings.TrimSuffix(d.Kind+" by "+d.By+" at "+formatTimestamp(&d.At)+": "+d.Reason, ": ")
	}), "; ")
}

func (r *request) exportSubjects() error {
	found, err := r.findSubjects(&queryParser{query: r.query}, store.Page{Limit: math.MaxInt32})
	if err != nil {
		return err
	}
	if err := found.requireComplete(); err != nil {
		return err
	}
	columns := listSubjectColumns()
	if r.query.Has("call") {
		columns = append(columns, listAnswerColumns()...)
	}
	page := store.Page{Limit: exportBatchSize}
	return writeCSV(r, "agents", columns, func() ([]apiSubject, bool, error) {
		rows, err := r.loadSubjectRows(found.selectPage(page), true)
		page.Offset += exportBatchSize
		return xslices.Map(rows, subjectRow.toAPI), page.Offset < found.total, err
	})
}

func (r *request) exportGrants() error {
	p := &queryParser{query: r.query}
	filter := p.parseLedgerFilter()
	if p.err != nil {
		return p.err
	}
	return writeCSV(r, "grants", listGrantColumns(), func() ([]apiGrant, bool, error) {
		grants, err := r.view.ListLedgerRows(r.ctx, filter, store.Page{Limit: exportBatchSize})
		if len(grants) > 0 {
			filter.After = grants[len(grants)-1].Cursor()
		}
		return xslices.Map(r.newGrantRows(grants), grantRow.toAPI), len(grants) == exportBatchSize, err
	})
}

func (r *request) exportChanges() error {
	p := &queryParser{query: r.query}
	filter := p.parseLedgerFilter()
	if p.err != nil {
		return p.err
	}
	convert := func(c changeRow) csvChange {
		return csvChange{
			apiChange:           c.toAPI(),
			summary:             c.Summary(),
			grantedCapabilities: c.Detail.GrantedCapabilities(),
		}
	}
	return writeCSV(r, "changes", listChangeColumns(), func() ([]csvChange, bool, error) {
		changes, err := r.view.ListChanges(r.ctx, filter, store.Page{Limit: exportBatchSize})
		if len(changes) > 0 {
			filter.After = changes[len(changes)-1].Cursor()
		}
		return xslices.Map(r.newChangeRows(changes), convert), len(changes) == exportBatchSize, err
	})
}

// writeCSV streams a file. nextBatch returns some rows, and whether more may follow.
func writeCSV[Row any](r *request, name string, columns []csvColumn[Row], nextBatch func() ([]Row, bool, error)) error {
	rows, more, err := nextBatch()
	if err != nil {
		return err
	}
	r.w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	r.w.Header().Set("Content-Disposition", `attachment; filename="`+name+`.csv"`)
	// Without a byte order mark, Excel reads the file in the system's old encoding.
	_, _ = io.WriteString(r.w, "\ufeff")
	out := csv.NewWriter(r.w)
	headings := xslices.Map(columns, func(c csvColumn[Row]) string { return c.heading })
	_ = out.Write(headings) // WriteAll reports its error
	for {
		records := xslices.Map(rows, func(row Row) []string {
			return xslices.Map(columns, func(c csvColumn[Row]) string { return display.EscapeFormula(c.cell(&row)) })
		})
		if err := out.WriteAll(records); err != nil || !more {
			return nil //nolint:nilerr // the client has disconnected
		}
		rows, more, err = nextBatch()
		if err != nil {
			r.Log.Error("an export was aborted", "error", err)
			panic(http.ErrAbortHandler) // so that the client sees a truncated response as an error
		}
	}
}
