package dashboard

import (
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"agentgate/internal/app/store"
	"agentgate/internal/display"
	"agentgate/internal/model"
)

func parseQuery(rawQuery string) query { return newQuery(&url.URL{Path: "/list", RawQuery: rawQuery}) }

func TestGrantFilter(t *testing.T) {
	for rawQuery, expected := range map[string]store.LedgerFilter{
		"widening=0&repo=":           {},
		"widening=TRUE":              {Significant: true},
		"author=@octo&agent=a":       {Author: "octo", Name: "a"},
		"direction=gained,lost":      {},
		"direction=Lost":             {Direction: store.Lost},
		"kind=skill&kind=skill":      {Kinds: []model.Kind{model.KindSkill}},
		"kind=skill,all":             {},
		"capability=shell,network":   {Capabilities: model.CapabilityShell | model.CapabilityNetwork},
		"state=skipped&unapproved=1": {States: []string{"skipped", "direct", "bypassed"}, Unapproved: true},
		"to=2027-01-31":              {Before: time.Date(2027, 2, 1, 0, 0, 0, 0, time.UTC)},
	} {
		p := &queryParser{query: parseQuery(rawQuery)}
		if actual := p.parseLedgerFilter(); p.err != nil || !reflect.DeepEqual(actual, expected) {
			t.Errorf("%s: got %+v, %v", rawQuery, actual, p.err)
		}
	}
}

func TestAnInvalidFilterIsNamed(t *testing.T) {
	for rawQuery, expected := range map[string]string{
		"risk=low":                          "routine, normal, high",
		"capability=any":                    "`any` is not a value of `capability`",
		"widening=2":                        "`widening` must be 1 or 0",
		"from=31.1.2027":                    "`from` must be a date",
		"after=12":                          "`after` must come from a link",
		"repo=" + strings.Repeat("x", 3000): "`repo` is longer than",
	} {
		p := &queryParser{query: parseQuery(rawQuery)}
		p.parseLedgerFilter()
		if p.err == nil || !strings.Contains(p.err.Error(), expected) {
			t.Errorf("%.20s: got %v, expected %q", rawQuery, p.err, expected)
		}
	}
}

func TestLinks(t *testing.T) {
	q := parseQuery("capability=shell,mcp&widening=0&page=3")
	for actual, expected := range map[string]string{
		q.NewToggleChip("capability", "mcp", "").URL:            "/list?capability=shell&widening=0",
		q.NewChoiceChip("capability", "read", "").URL:           "/list?capability=read&widening=0",
		q.NewSwitchChip("widening", "").URL:                     "/list?capability=shell%2Cmcp&widening=1",
		q.WithPath("/list.csv"):                                 "/list.csv?capability=shell%2Cmcp&widening=0",
		q.newPager(store.Page{Offset: 4, Limit: 2}, 6).Previous: "/list?capability=shell%2Cmcp&page=2&widening=0",
		q.newPager(store.Page{Offset: 4, Limit: 2}, 6).Next:     "",
	} {
		if actual != expected {
			t.Errorf("got %q, expected %q", actual, expected)
		}
	}
}

func TestSignInReturnsOnlyToThisSite(t *testing.T) {
	for next, expected := range map[string]string{
		"/agents?q=검토": "/agents?q=검토",
		"":             "/",
		"//127.0.0.1":  "/",
		`/\127.0.0.1`:  "/",
		"@127.0.0.1":   "/",
	} {
		if actual := newLoginState(next).getReturnPath(); actual != expected {
			t.Errorf("%q: got %q, expected %q", next, actual, expected)
		}
	}
}

func TestEscapeFormula(t *testing.T) {
	for cell, expected := range map[string]string{
		"":      "",
		"a=b":   "a=b",
		"=1+1":  "'=1+1",
		"  @a":  "'  @a",
		"＝1":    "'＝1",
		"\t=1":  `\t=1`,
		"a\n=1": `a\n=1`,
	} {
		if actual := display.EscapeFormula(cell); actual != expected {
			t.Errorf("%q: got %q, expected %q", cell, actual, expected)
		}
	}
}
