package policy

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"testing"

	"agentgate/internal/model"
)

type schemaNode struct {
	Properties  map[string]schemaNode
	Definitions map[string]schemaNode
	Enum        []string
}

// listKeys returns the dotted names of the node's settings.
func (n schemaNode) listKeys(prefix string) []string {
	var keys []string
	for name, child := range n.Properties {
		if child.Properties == nil {
			keys = append(keys, prefix+name)
		}
		keys = append(keys, child.listKeys(prefix+name+".")...)
	}
	return keys
}

func TestSchemaMatchesTheReader(t *testing.T) {
	data, err := os.ReadFile("../../docs/policy.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	var schema schemaNode
	if err := json.Unmarshal(data, &schema); err != nil {
		t.Fatal(err)
	}
	var settingKeys []string
	for _, s := range listSettings() {
		settingKeys = append(settingKeys, s.key)
	}
	schemaForbidKeys := slices.Collect(maps.Keys(schema.Definitions["forbidEntry"].Properties))
	for noun, lists := range map[string][2][]string{
		"keys":             {schema.listKeys(""), settingKeys},
		"keys of forbid":   {schemaForbidKeys, append(toStrings(forbidKeys), "except", "agents", "paths", "kinds", "providers", "reason")},
		"relaxable keys":   {schema.Definitions["relaxableKey"].Enum, ListRelaxableKeys()},
		"capabilities":     {schema.Definitions["capability"].Enum, model.CapabilityNames},
		"permission modes": {schema.Definitions["permissionMode"].Enum, testSchema.Vocabulary.ListPermissionModes()},
		"kinds":            {schema.Definitions["kind"].Enum, toStrings(forbidKinds)},
	} {
		if computeSetDigest(lists[0]) != computeSetDigest(lists[1]) {
			t.Errorf("the schema's %s are %v, and the reader's are %v", noun, lists[0], lists[1])
		}
	}
}
