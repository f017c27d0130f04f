package store

import (
	"fmt"
	"math/bits"
	"reflect"
	"slices"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
)

// A rowRun is what one row of the table `grants` holds: a row of the ledger, and the rows that follow it in the order
// of their ids and differ from it only in the tool. An agent that inherits every tool needs three runs.
// Its JSON is stored, so fields may be added but not changed.
type rowRun struct {
	LedgerRow
	// OtherTools maps the tool of each further row to its model.Capability.
	OtherTools map[string]uint8 `json:"otherTools,omitempty"`
}

const (
	// countBits is the width of each count in the column `row_counts`.
	countBits    = 7
	maxRunLength = 1<<countBits - 1
	// rowIDSuffixLength is the length of a result of formatRowIDSuffix.
	rowIDSuffixLength = 14
)

func (r *rowRun) columns() columns { return columns{&r.ID, &r.SubjectID, &r.Event.ID, asJSON(r)} }

// formatRowIDSuffix returns the part of a row's id that depends on its grant.
func formatRowIDSuffix(row *LedgerRow) string {
	return fmt.Sprintf("%02x%.12s", row.Grant.Capability.Rank(), row.SubjectGrantKey())
}

// deriveRow returns the run's first row as it would be for another tool.
func (r *rowRun) deriveRow(tool string, capability model.Capability) LedgerRow {
	row := r.LedgerRow
	grant := NewToolGrant(tool, capability)
	row.Grant.Key, row.Grant.Label, row.Grant.Capability = grant.Key, grant.Label, grant.Capability
	if row.Grant.Summary != "" {
		row.Grant.Summary = "gains " + display.Quote(tool)
	}
	if row.GrantID != "" {
		row.GrantID = row.Subject.ComputeGrantID(model.GrantTool, tool)
	}
	row.ID = row.ID[:len(row.ID)-rowIDSuffixLength] + formatRowIDSuffix(&row)
	return row
}

// tryAppend adds row to the run if expandRuns would restore it exactly.
func (r *rowRun) tryAppend(row *LedgerRow) bool {
	isSingleTool := func(grant *Grant) bool {
		return grant.Kind == model.GrantTool && bits.OnesCount8(uint8(grant.Capability)) == 1
	}
	if !isSingleTool(&r.Grant) || !isSingleTool(&row.Grant) || r.SubjectID != row.SubjectID ||
		len(r.OtherTools)+1 == maxRunLength || len(r.ID) < rowIDSuffixLength {
		return false
	}
	if derived := r.deriveRow(row.Grant.Label, row.Grant.Capability); !reflect.DeepEqual(&derived, row) {
		return false
	}
	if r.OtherTools == nil {
		r.OtherTools = map[string]uint8{}
	}
	r.OtherTools[row.Grant.Label] = uint8(row.Grant.Capability)
	return true
}

// compressRows returns the runs for rows, which must have their ids. The id of a run is the lowest of its rows' ids,
// and no other row's id lies between them. So ordering runs by id orders their rows.
func compressRows(rows []LedgerRow) []rowRun {
	sorted := make([]*LedgerRow, len(rows))
	for i := range rows {
		sorted[i] = &rows[i]
	}
	slices.SortStableFunc(sorted, func(a, b *LedgerRow) int { return strings.Compare(a.ID, b.ID) })
	sorted = slices.CompactFunc(sorted, func(a, b *LedgerRow) bool { return a.ID == b.ID })
	var runs []rowRun
	for _, row := range sorted {
		if len(runs) == 0 || !runs[len(runs)-1].tryAppend(row) {
			runs = append(runs, rowRun{LedgerRow: *row})
		}
	}
	return runs
}

// expandRuns returns the rows of runs. Those of one run are in descending order of id.
func expandRuns(runs ...rowRun) []LedgerRow {
	rowCount := len(runs)
	for i := range runs {
		rowCount += len(runs[i].OtherTools)
	}
	rows := make([]LedgerRow, 0, rowCount)
	for _, run := range runs {
		start := len(rows)
		for tool, capability := range run.OtherTools {
			rows = append(rows, run.deriveRow(tool, model.Capability(capability)))
		}
		slices.SortFunc(rows[start:], func(a, b LedgerRow) int { return strings.Compare(b.ID, a.ID) })
		rows = append(rows, run.LedgerRow)
	}
	return rows
}

// computeCapabilities returns the capabilities that the run's rows gain or lose. A rename gains and loses none.
func (r *rowRun) computeCapabilities() model.Capability {
	if r.Renamed != nil {
		return 0
	}
	all := r.Grant.Capability
	for _, capability := range r.OtherTools {
		all |= model.Capability(capability)
	}
	return all
}

// computeRowCounts returns the column `row_counts`, with which a query counts rows from an index alone. It is 1 for a
// single row. Otherwise its lowest countBits hold the number of rows, and each next countBits the number for one
// capability.
func (r *rowRun) computeRowCounts() int64 {
	if len(r.OtherTools) == 0 {
		return 1
	}
	countTool := func(capability uint8) int64 { return 1 + 1<<(countBits*bits.Len8(capability)) }
	counts := countTool(uint8(r.Grant.Capability))
	for _, capability := range r.OtherTools {
		counts += countTool(capability)
	}
	return counts
}

// formatRowCount returns the SQL for the number of a run's rows that have any of capabilities, where the run has one
// of them. For no capabilities it counts all rows.
func formatRowCount(capabilities model.Capability) string {
	if capabilities == 0 {
		return fmt.Sprintf("(row_counts & %d)", maxRunLength)
	}
	var terms []string
	for i := range model.CapabilityNames {
		if capabilities.Has(1 << i) {
			terms = append(terms, fmt.Sprintf("((row_counts >> %d) & %d)", countBits*(i+1), maxRunLength))
		}
	}
	return "CASE WHEN row_counts = 1 THEN 1 ELSE " + strings.Join(terms, " + ") + " END"
}
