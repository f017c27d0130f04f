package checks

import (
	"testing"

	"agentgate/internal/app/store"
	"agentgate/internal/command"
)

func TestAdmission(t *testing.T) {
	for name, test := range map[string]struct {
		verb     string
		load     store.CommandLoad
		expected store.Admission
	}{
		"the tenth":                {command.Help, store.CommandLoad{Own: 9}, store.Admitted},
		"the eleventh":             {command.Help, store.CommandLoad{Own: 10}, store.FirstOverflow},
		"the twelfth":              {command.Help, store.CommandLoad{Own: 11}, store.Dropped},
		"a known person's revoke":  {command.Revoke, store.CommandLoad{Own: 19, Accepted: 1}, store.Admitted},
		"too many of those":        {command.Revoke, store.CommandLoad{Own: 20, Accepted: 1}, store.Dropped},
		"a stranger's revoke":      {command.Revoke, store.CommandLoad{Own: 11}, store.Dropped},
		"a stranger in a flood":    {command.Help, store.CommandLoad{Unaccepted: 30}, store.WritersOnly},
		"their eleventh":           {command.Help, store.CommandLoad{Own: 10, Unaccepted: 30}, store.Dropped},
		"someone known in a flood": {command.Help, store.CommandLoad{Unaccepted: 30, Accepted: 1}, store.Admitted},
	} {
		if actual := decideAdmission(test.verb, test.load); actual != test.expected {
			t.Errorf("%s: got %s, expected %s", name, actual, test.expected)
		}
	}
}
