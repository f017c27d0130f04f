package model

import "slices"

// Severity is how much a finding matters.
type Severity string

// The levels. Only an error blocks a merge.
const (
	SeverityOff     Severity = "off"
	SeverityNotice  Severity = "notice"
	SeverityWarning Severity = "warning"
	SeverityError   Severity = "error"
)

// SeverityNames lists the severities from the lowest to the highest.
var SeverityNames = []string{
	string(SeverityOff),
	string(SeverityNotice),
	string(SeverityWarning),
	string(SeverityError),
}

// Rank orders levels from Off up.
func (l Severity) Rank() int { return slices.Index(SeverityNames, string(l)) }
