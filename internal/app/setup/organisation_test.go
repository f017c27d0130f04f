package setup

import "testing"

func TestOrganisationName(t *testing.T) {
	for input, expected := range map[string]string{
		"acme":                    "acme",
		" @Acme-Labs/ ":           "Acme-Labs",
		"https://github.com/acme": "acme",
		"github.com/acme/app":     "acme",
		"https://www.github.com/acme?tab=repositories":           "acme",
		"https://github.com/orgs/acme/people":                    "acme",
		"https://github.com/organizations/acme/settings/profile": "acme",

		"https://github.com":      "",
		"https://gitlab.com/acme": "",
		"acme.com":                "",
		"Acme Labs":               "",
		"acme/app":                "",
		"../settings":             "",
		"아크메":                     "",
	} {
		actual, ok := parseOrganisationName(input, "https://github.com")
		if ok != (expected != "") || ok && actual != expected {
			t.Errorf("%q: got %q and %v, expected %q", input, actual, ok, expected)
		}
	}
}
