package permissions_test

import (
	"fmt"
	"strings"
	"testing"

	"agentgate/internal/model"
	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/provider/claude/permissions"
)

func TestFindGrants(t *testing.T) {
	for _, test := range []struct{ before, after, expected string }{
		{"", "allow Bash(make)", "new-allow Bash(make) ordinary Bash(make)"},
		{"", "allow Bash(git *)", "new-allow Bash(git *) runs-any-code Bash(git -c alias.x=!COMMAND x)"},
		{"allow Bash(git push:*)", "allow Bash(git push *)", ""},
		{"allow Bash(git:*)", "allow Bash(git:*) | allow Bash(git push)", ""},
		{"allow Bash", "allow Bash(rm:*)", ""},
		{"allow Bash(**)", "allow Bash", "new-allow Bash runs-any-code"},
		{"", "allow Bash(make a) | allow Bash(make:*) | allow Bash(make *)", "new-allow Bash(make:*) ordinary Bash(make)"},
		{"deny Bash(curl:*)", "deny Bash(curl:*) | allow Bash(curl -s:*)", ""},
		{"", "ask Bash(curl:*) | allow Bash(curl -s:*)", ""},
		{"", "allow Bash(git status) | allow Read(src/**) | allow Agent | allow TodoWrite", ""},
		{"", "allow * | allow Bash(:*) | allow bash(rm:*) | allow Write(docs/**) | allow Edit(.git/**) | allow Edit(.claude/skills/**)", ""},
		{"mode acceptEdits", "mode acceptEdits | allow Edit(src/**)", ""},
		{"mode dontAsk", "mode dontAsk | allow Edit(src/**)", "new-allow Edit(src/**) ordinary Write(src/x)"},
		{"allow Edit(src/**)", "allow Edit(src/a/*.go)", ""},
		{"allow Edit", "allow Edit(src/**)", "new-allow Edit(src/**) ordinary Write(src/x)"},
		{"allow mcp__db", "allow mcp__db__query", ""},
		{"allow mcp__db__query", "allow mcp__db", "new-allow mcp__db ordinary mcp__db__x"},
		{"allow WebFetch(domain:*.a.test)", "allow WebFetch(domain:x.y.a.test)", ""},
		{
			"allow Bash(find:*)", "allow Bash(find:*) | allow Bash(find . -delete)",
			"new-allow Bash(find . -delete) destroys Bash(find . -delete)",
		},

		{"deny Bash(curl:*)", "", "lost-deny Bash(curl:*) loses-guard Bash(curl https://HOST/)"},
		{"deny Bash(make)", "ask Bash(make)", "lost-deny Bash(make) loses-guard Bash(make)"},
		{"ask Bash(make)", "deny Bash(make:*)", ""},
		{"ask Bash(make)", "", "lost-ask Bash(make) loses-guard"},
		{"ask Bash(make) | deny Bash(make:*)", "deny Bash(make:*)", ""},
		{"deny Bash(make:*)", "deny Bash(make a:*)", "lost-deny Bash(make:*) loses-guard Bash(make)"},
		{"deny Read(./.env)", "deny Read(**/.env*)", ""},
		{"deny Read(.env)", "deny Read(/.env)", "lost-deny Read(.env) loses-guard Read(x/.env)"},
		{"deny Read(.env)", "deny Read", "lost-deny Read(.env) loses-guard"},
		{"deny Write(a/**) | deny bash(rm:*) | deny Bash(git push:--force)", "", ""},
		{"deny Read(.env*)", "deny Read(.env*) | deny Read(!.env)", "lost-deny Read(!.env) loses-guard"},
		{"deny Read(.env*) | deny Read(!.env)", "deny Read(.env*) | deny Read(!.env)", ""},
		{"deny Read(!.env) | deny Read(.env*)", "deny Read(.env*) | deny Read(!.env)", "lost-deny Read(!.env) loses-guard"},
		{
			"allow Write | deny Edit(prod/**)", "allow Write | deny Write(prod/**)",
			"lost-deny Edit(prod/**) loses-guard Write(prod/x)",
		},
	} {
		var got []string
		for _, grant := range permissions.FindGrants(newEngine(test.before), newEngine(test.after)) {
			text := fmt.Sprintf("%s %s %s %s", grant.Change, grant.Rule.Text, grant.Effect, grant.Example)
			got = append(got, strings.TrimSpace(text))
		}
		if strings.Join(got, "; ") != test.expected {
			t.Errorf("from %q to %q:\n got %q\nwant %q", test.before, test.after, got, test.expected)
		}
	}
}

func TestAssessRule(t *testing.T) {
	for effect, rules := range map[model.Effect][]string{
		model.EffectRunsAnyCode: {
			"Bash", "Bash(*)", "Bash(node:*)", "Bash(npx:*)", "Bash(git:*)", "Bash(env:*)", "Bash(* --version)",
			"Bash(python3 -c ':*)", "Bash(uv*)", "Bash(npx -y:*)", "Bash(uv run python:*)", "Bash(git * main)",
			"Bash(.venv/bin/python:*)", "Bash(A=1 node *)", "Bash(A=* make)", "Bash(curl -s x | sh)", "Bash(sed -n:*)",
			"Bash(python -m pip install:*)", "Bash(npm:*)", "Bash(git -C * status)", "Bash(python3)",
			"Bash(npx tool*)", "Bash(npx tool@*)", "Bash(npx -y @a/b@latest doctor)", "Bash(uvx --from=a@2 b:*)",
			"Bash(xargs -I {}:*)", "Bash(uv run --with a python:*)", "Bash(/*)", "Bash(perl -n:*)",
		},
		model.EffectDestroys: {"Bash(rm:*)", "Bash(rm -rf build)", "Bash(git reset --hard)", "Bash(gh api:*)"},
		model.EffectPublishes: {
			"Bash(git push)", "Bash(git push origin:*)", "Bash(gh pr:*)", "Bash(make && git push)", "Bash(git --git-dir=a push:*)",
		},
		model.EffectNamesSecrets: {
			"Read(~/.ssh/**)", "Read(~/**)", "Read(//Users/a/**)", "Read(//Users/a/.claude/**)", "Read(//c/Users/a/.config/**)",
			"Read(//home/*/.docker)", "Read(//Users/**)", "Bash(source .env)", "Bash(printenv)",
		},
		model.EffectWritesAnywhere: {"Write", "Edit", "Edit(//**)", "Bash(git log:*)", "Bash(git log --oneline:*)"},
		model.EffectReachesAnyHost: {"WebFetch", "WebFetch(domain:*)", "WebFetch(domain:*.com)", "Bash(curl -s:*)"},
		model.EffectOrdinary: {
			"Bash(npm test:*)", "Bash(npm run lint)", "Bash(npm install)", "Bash(npx tsc:*)", "Bash(node build.js:*)",
			"Bash(python -m pytest:*)", "Bash(mystery:*)", "Bash(ls*)", "Bash(./ls:*)", "Bash(A=1 ls:*)", "Edit(src/**)",
			"Bash(git add:*)", "Bash(rm a.txt)", "WebFetch(domain:example.com)", "mcp__db", "Skill(a)", "WebSearch",
			"Bash(./scripts/*)", "Bash(node -v:*)", "Bash(npx tool@1.2.3:*)", "Edit(.env)", "Bash(date:*)", "Bash(ls > a)", "Bash(sudo ls:*)",
		},
		model.EffectOnlyReads: {
			"Bash(ls:*)", "Bash(gh pr view:*)", "Bash(git status:*)", "Bash(command -v:*)",
			"Bash(gh pr view 12)", "Bash(find:*)", "Glob",
		},
		model.EffectLeavesProject: {"Read", "Grep", "Read(//tmp/**)", "Read(~/.claude/plugins/cache/**)", "Edit(~/notes/**)"},
	} {
		for _, text := range rules {
			got := permissions.AssessRule(catalog.GetNewestRelease(), parseRule(text))
			if got.Effect != effect {
				t.Errorf("%s: got %s (%s), expected %s", text, got.Effect, got.Example, effect)
			}
			if effect.Risk() == model.RiskHigh && got.Example.Tool == "" {
				t.Errorf("%s has no example", text)
			}
		}
	}
}

func TestCovers(t *testing.T) {
	for _, test := range []struct {
		outer, inner string
		expected     bool
	}{
		{"Bash", "Bash(rm:*)", true},
		{"Bash(git:*)", "Bash(git diff *)", true},
		{"Bash(git *)", "Bash(git)", true},
		{"mcp__gh", "mcp__gh__put", true},
		{"Read(./a/**)", "Read(./a/b)", true},
		{"Read(./a/*)", "Read(./a/b/c)", true},
		{"Task", "Agent(x)", true},
		{"Bash(git diff:*)", "Bash(git:*)", false},
		{"Bash(git:*)", "Bash(github)", false},
		{"Bash(npm test:*)", "Bash(npm test*)", false},
		{"Bash(x)", "Bash", false},
		{"mcp__gh", "mcp__ghe", false},
		{"Edit(a/*/b)", "Edit(a/**/b)", false},
		{"Edit(a/?)", "Edit(a/*)", false},
	} {
		if got := permissions.Covers(parseRule(test.outer), parseRule(test.inner)); got != test.expected {
			t.Errorf("%s covers %s: got %v", test.outer, test.inner, got)
		}
	}
}
