package display

import (
	"strings"
	"unicode/utf8"
)

// EscapeFormula keeps a spreadsheet from taking a CSV cell for a formula.
func EscapeFormula(cell string) string {
	cell = Sanitize(cell)
	first, _ := utf8.DecodeRuneInString(strings.TrimLeft(cell, " "))
	if strings.ContainsRune("=+-@＝＋－＠", first) {
		return "'" + cell
	}
	return cell
}
