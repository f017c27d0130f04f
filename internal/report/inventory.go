package report

import (
	"cmp"
	"encoding/csv"
	"io"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/review"
	"agentgate/internal/xslices"
)

// RiskUnknown is the risk of a repository that cannot be read.
const RiskUnknown model.Risk = "unknown"

// Inventory is the result of the inventory command.
type Inventory struct {
	Repositories []InventoryRepository `json:"repositories"`
	Components   []InventoryComponent  `json:"components"`
	// Search describes each term of the search that selected Components.
	Search []string `json:"search,omitempty"`
	// OtherVersionCount counts the components that only the search's version excludes.
	OtherVersionCount int `json:"otherVersions,omitempty"`
}

// InventoryRepository is one repository of an Inventory.
type InventoryRepository struct {
	Name string `json:"name"`
	review.RepositoryRisk
	// Error says why the repository cannot be read.
	Error string `json:"error,omitempty"`
	// Gaps lists the parts of it that were not searched for components.
	Gaps []string `json:"gaps,omitempty"`
}

// InventoryComponent is a component of one repository.
type InventoryComponent struct {
	Repository string `json:"repository"`
	model.Component
	// IsPossibleMatch is set if the component has no exact version, and may resolve to the one that was searched for.
	IsPossibleMatch bool `json:"possibleMatch,omitzero"`
}

// ListComponentHeadings returns the CSV headings of InventoryComponent.ListCells.
func ListComponentHeadings() []string {
	return strings.Fields("repository provider type name purl version host pinned path line command forbidden " +
		"possible_match")
}

// ListCells returns the component's CSV cells, not yet escaped.
func (c *InventoryComponent) ListCells() []string {
	return []string{
		c.Repository, c.Provider.String(), string(c.Type), c.Name, c.PURL, c.Version, c.Host,
		strconv.FormatBool(c.IsPinned), c.Path, strconv.Itoa(c.Line), c.Command, c.Forbidden,
		strconv.FormatBool(c.IsPossibleMatch),
	}
}

// WriteCSV writes a row for each component, and then one for each repository that cannot be read.
func (i *Inventory) WriteCSV(w io.Writer) error {
	headings := append(ListComponentHeadings(), "error")
	records := [][]string{headings}
	for _, component := range i.Components {
		records = append(records, xslices.Map(append(component.ListCells(), ""), display.EscapeFormula))
	}
	for _, repository := range i.ListUnreadable() {
		record := make([]string, len(headings))
		record[0], record[len(record)-1] = repository.Name, repository.Error
		records = append(records, xslices.Map(record, display.EscapeFormula))
	}
	return csv.NewWriter(w).WriteAll(records)
}

// ListUnreadable returns the repositories that cannot be read.
func (i *Inventory) ListUnreadable() []InventoryRepository {
	return xslices.Filter(i.Repositories, func(repository InventoryRepository) bool { return repository.Error != "" })
}

// WriteInventory writes the ranking and the packages, or else the matches of a search, and then what was not read.
func (t Terminal) WriteInventory(inventory *Inventory) {
	if inventory.Search == nil {
		t.writeRanking(inventory.Repositories)
		t.writePackages(inventory.Components)
	} else {
		t.writeMatches(inventory)
	}
	partialCount := 0
	for _, repository := range inventory.Repositories {
		name := display.Sanitize(repository.Name)
		if repository.Error != "" {
			t.Printf("%s %s: %s\n", t.Colorize(Red, "unreadable"), name, display.Sanitize(repository.Error))
		} else if gaps := repository.Gaps; len(gaps) > 0 {
			partialCount++
			t.Printf("%s %s: %s\n", t.Colorize(Yellow, "partly read"), name, FormatGaps(gaps))
		}
	}
	unreadableCount := len(inventory.ListUnreadable())
	t.Printf("%s. Repositories: %d read in full, %d partly read, %d unreadable.\n",
		display.FormatCount(len(inventory.Components), "component"),
		len(inventory.Repositories)-unreadableCount-partialCount, partialCount, unreadableCount)
}

// FormatGaps returns the first few gaps of a repository as one message.
func FormatGaps(gaps []string) string {
	const limit = 3
	if len(gaps) > limit {
		gaps = append(slices.Clone(gaps[:limit]), "and "+strconv.Itoa(len(gaps)-limit)+" more")
	}
	return strings.Join(gaps, "; ")
}

func (t Terminal) writeRanking(repositories []InventoryRepository) {
	styles := map[model.Risk]Style{model.RiskHigh: Red, model.RiskNormal: Yellow, model.RiskRoutine: Dim}
	for _, repository := range repositories {
		if repository.Error != "" {
			continue
		}
		risk := string(repository.Risk)
		t.Printf("%s%s", t.Colorize(styles[repository.Risk], risk), strings.Repeat(" ", 9-len(risk)))
		t.Printf("%s", t.Colorize(Bold, display.Sanitize(repository.Name)))
		if repository.Path != "" {
			t.Printf("  %s:%d", display.Sanitize(repository.Path), repository.Line)
		}
		t.Printf("\n         %s\n", display.Sanitize(repository.Reason))
	}
	t.Printf("\n")
}

// FormatOrigin returns a component's package URL without percent-encoding, or else its host, or else "".
func FormatOrigin(component model.Component) string {
	decoded, _ := url.PathUnescape(component.PURL) // "" if truncation split an escape
	return cmp.Or(display.Sanitize(decoded), component.PURL, component.Host)
}

// writePackages writes a row for each package or host. Local programs have neither.
func (t Terminal) writePackages(components []InventoryComponent) {
	groups := map[string][]InventoryComponent{}
	for _, component := range components {
		if origin := FormatOrigin(component.Component); origin != "" {
			groups[origin] = append(groups[origin], component)
		}
	}
	if len(groups) == 0 {
		return
	}
	rows := [][]string{{"PACKAGE OR HOST", "TYPE", "STATUS", "USED IN"}}
	for _, origin := range slices.Sorted(maps.Keys(groups)) {
		group := groups[origin]
		first := group[0]
		usage := formatComponentLocation(first)
		if len(group) > 1 {
			usage += " and " + strconv.Itoa(len(group)-1) + " more"
		}
		for _, component := range group {
			first.Forbidden = cmp.Or(first.Forbidden, component.Forbidden)
			first.IsPinned = first.IsPinned && component.IsPinned
		}
		rows = append(rows, []string{display.Truncate(origin, 70), string(first.Type), formatStatus(first), usage})
	}
	t.WriteTable(rows)
	t.Printf("\n")
}

func (t Terminal) writeMatches(inventory *Inventory) {
	t.Printf("Searched for %s.\n\n", strings.Join(inventory.Search, ";\n  or "))
	rows := [][]string{{"LOCATION", "PROVIDER", "TYPE", "NAME", "PACKAGE OR HOST", "STATUS"}}
	for _, component := range inventory.Components {
		rows = append(rows, []string{
			formatComponentLocation(component), component.Provider.String(), string(component.Type), component.Name,
			cmp.Or(FormatOrigin(component.Component), display.Truncate(component.Command, 70)), formatStatus(component),
		})
	}
	if len(rows) > 1 {
		t.WriteTable(rows)
		t.Printf("\n")
	}
	if count := inventory.OtherVersionCount; count > 0 {
		t.Printf("Not listed: %s at another version or at a commit.\n", display.FormatCount(count, "component"))
	}
}

func formatComponentLocation(component InventoryComponent) string {
	return display.Sanitize(component.Repository+" "+component.Path) + ":" + strconv.Itoa(component.Line)
}

func formatStatus(component InventoryComponent) string {
	status := "unpinned"
	if component.IsPinned {
		status = "pinned"
	} else if component.PURL == "" && component.Host != "" {
		status = "remote"
	}
	if component.IsPossibleMatch {
		status += ", may be that version"
	}
	if component.Forbidden != "" {
		status += ", forbidden"
	}
	return status
}
