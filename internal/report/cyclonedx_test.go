package report

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/CycloneDX/cyclonedx-go"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"agentgate/internal/model"
)

// compileCycloneDXSchema returns the schema that the module cyclonedx-go contains.
func compileCycloneDXSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	const module, baseURL = "github.com/CycloneDX/cyclonedx-go", "http://cyclonedx.org/schema/"
	directory, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	for name, fileName := range map[string]string{
		"bom-1.6.schema.json":  "bom-1.6.schema.json",
		"spdx.schema.json":     "spdx.schema.json",
		"jsf-0.82.schema.json": "jsf-0.82.schemax.json",
	} {
		data, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(directory)), "schema", fileName))
		if err != nil {
			t.Fatal(err)
		}
		if err := compiler.AddResource(baseURL+name, decodeSchemaInput(t, data)); err != nil {
			t.Fatal(err)
		}
	}
	return compiler.MustCompile(baseURL + "bom-1.6.schema.json")
}

func decodeSchemaInput(t *testing.T, data []byte) any {
	t.Helper()
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func TestCycloneDXValidatesAgainstItsSchema(t *testing.T) {
	server := model.Component{Type: model.ComponentMCPServer, PURL: "pkg:npm/%40acme/db-mcp@1.4.0", Version: "1.4.0"}
	inventory := &Inventory{
		Repositories: []InventoryRepository{{Name: "shop"}, {Name: "empty"}, {Name: "lost", Error: "not found"}},
		Components: []InventoryComponent{
			{Repository: "shop", Component: server},
			{Repository: "shop", Component: server},
			{Repository: "shop", Component: model.Component{Type: model.ComponentMCPServer, Host: "mcp.example"}},
			{Repository: "shop", Component: model.Component{Type: model.ComponentHook, Name: "Stop"}},
		},
	}
	var output bytes.Buffer
	if err := inventory.WriteCycloneDX(&output, "1.0.0", time.Now()); err != nil {
		t.Fatal(err)
	}
	if err := compileCycloneDXSchema(t).Validate(decodeSchemaInput(t, output.Bytes())); err != nil {
		t.Fatal(err)
	}

	var bom cyclonedx.BOM
	if err := cyclonedx.NewBOMDecoder(&output, cyclonedx.BOMFileFormatJSON).Decode(&bom); err != nil {
		t.Fatal(err)
	}
	if first := (*bom.Components)[0]; first.Group != "@acme" || first.Name != "db-mcp" ||
		first.PackageURL != server.PURL {
		t.Errorf("the first component is %+v", first)
	}
	if services := *bom.Services; len(services) != 1 || services[0].Name != "mcp.example" {
		t.Errorf("the services are %+v", services)
	}
	if dependencies := *bom.Dependencies; len(dependencies) != 2 || len(*dependencies[0].Dependencies) != 4 {
		t.Errorf("the dependencies are %+v", dependencies)
	}
	if incomplete := *(*bom.Compositions)[0].Dependencies; incomplete[0] != "repository-3" {
		t.Errorf("the incomplete repositories are %v", incomplete)
	}
}
