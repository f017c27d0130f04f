package report

import (
	"io"
	"strconv"
	"time"

	"github.com/package-url/packageurl-go"

	"agentgate/internal/model"
)

// These types are the part of CycloneDX 1.6 that an inventory uses. Only the tests import cyclonedx-go, because its
// package initialiser would run for every command.
type (
	bomDocument struct {
		Schema       string           `json:"$schema"`
		Format       string           `json:"bomFormat"`
		SpecVersion  string           `json:"specVersion"`
		Version      int              `json:"version"`
		Metadata     bomMetadata      `json:"metadata"`
		Components   []bomComponent   `json:"components"`
		Services     []bomService     `json:"services,omitempty"`
		Dependencies []bomDependency  `json:"dependencies"`
		Compositions []bomComposition `json:"compositions,omitempty"`
	}
	bomMetadata struct {
		Timestamp string `json:"timestamp"`
		Tools     struct {
			Components []bomComponent `json:"components"`
		} `json:"tools"`
	}
	bomComponent struct {
		Reference  string        `json:"bom-ref,omitempty"`
		Type       string        `json:"type"`
		Group      string        `json:"group,omitempty"`
		Name       string        `json:"name"`
		Version    string        `json:"version,omitempty"`
		PURL       string        `json:"purl,omitempty"`
		Properties []bomProperty `json:"properties,omitempty"`
	}
	bomService struct {
		Reference  string        `json:"bom-ref"`
		Name       string        `json:"name"`
		Properties []bomProperty `json:"properties"`
	}
	bomProperty struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	}
	bomDependency struct {
		Reference string   `json:"ref"`
		DependsOn []string `json:"dependsOn"`
	}
	bomComposition struct {
		Aggregate    string   `json:"aggregate"`
		Dependencies []string `json:"dependencies"`
	}
)

// WriteCycloneDX writes the inventory as CycloneDX JSON, in which each repository depends on its components. A remote
// server is a service. The dependencies of a repository that was not read in full are marked as incomplete.
func (i *Inventory) WriteCycloneDX(w io.Writer, toolVersion string, now time.Time) error {
	document := bomDocument{
		Schema: "http://cyclonedx.org/schema/bom-1.6.schema.json", Format: "CycloneDX", SpecVersion: "1.6", Version: 1,
	}
	document.Metadata.Timestamp = now.UTC().Format(time.RFC3339)
	document.Metadata.Tools.Components = []bomComponent{{Type: "application", Name: "agentgate", Version: toolVersion}}
	references := map[string][]string{} // by repository
	for index, component := range i.Components {
		reference := "component-" + strconv.Itoa(index+1)
		references[component.Repository] = append(references[component.Repository], reference)
		document.addComponent(reference, component)
	}
	for index, repository := range i.Repositories {
		reference := "repository-" + strconv.Itoa(index+1)
		document.Components = append(document.Components, bomComponent{
			Reference: reference, Type: "application", Name: repository.Name,
			Properties: newProperties(
				[]string{"risk", "reason", "error", "gaps"},
				[]string{string(repository.Risk), repository.Reason, repository.Error, FormatGaps(repository.Gaps)},
			),
		})
		// An empty list states that there are no dependencies.
		if repository.Error == "" {
			dependency := bomDependency{Reference: reference, DependsOn: references[repository.Name]}
			document.Dependencies = append(document.Dependencies, dependency)
		}
		if repository.Error != "" || len(repository.Gaps) > 0 {
			composition := bomComposition{Aggregate: "incomplete", Dependencies: []string{reference}}
			document.Compositions = append(document.Compositions, composition)
		}
	}
	return WriteJSON(w, document)
}

func (d *bomDocument) addComponent(reference string, component InventoryComponent) {
	properties := newProperties(ListComponentHeadings(), component.ListCells())
	if component.PURL == "" && component.Host != "" && component.Type == model.ComponentMCPServer {
		d.Services = append(d.Services, bomService{Reference: reference, Name: component.Host, Properties: properties})
		return
	}
	converted := bomComponent{Reference: reference, Type: "application", Name: component.Name, Properties: properties}
	if purl, err := packageurl.FromString(component.PURL); err == nil {
		converted.Group, converted.Name = purl.Namespace, purl.Name
		converted.Version, converted.PURL = component.Version, component.PURL
	}
	d.Components = append(d.Components, converted)
}

// newProperties omits the names whose values are empty.
func newProperties(names, values []string) []bomProperty {
	var properties []bomProperty
	for index, value := range values {
		if value != "" {
			properties = append(properties, bomProperty{Name: "agentgate:" + names[index], Value: value})
		}
	}
	return properties
}
