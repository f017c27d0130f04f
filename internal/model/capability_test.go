package model_test

import (
	"encoding/json"
	"testing"

	"agentgate/internal/model"
)

func TestCapabilityInJSON(t *testing.T) {
	text, err := json.Marshal(model.CapabilityRead | model.CapabilityShell)
	if err != nil || string(text) != `["shell","read"]` {
		t.Fatalf("got %s and %v", text, err)
	}
	var read model.Capability
	if err := json.Unmarshal(text, &read); err != nil || read != model.CapabilityRead|model.CapabilityShell {
		t.Errorf("got %v and %v", read.Names(), err)
	}
	if err := json.Unmarshal([]byte(`["fly"]`), &read); err == nil {
		t.Error("an unknown capability is accepted")
	}
}
