package secret

import (
	"slices"
	"strings"
	"testing"
)

// random is separate from the prefixes, so that secret scanners do not report this file.
const random = "k3J9dQ7mZx2LpV8wRt5YbN1cHs6FgA4eUo0i"

var credentials = []struct{ before, value, after, kind string }{
	{"ghp_", random, "", "a GitHub token"},
	{"token: github_pat_", random, "", "a GitHub token"},
	{"glpat-", random, " and more", "a GitLab token"},
	{`"sk-ant-`, "api03-" + random, `"`, "an Anthropic or OpenAI key"},
	{"AKIA", strings.ToUpper(random[:16]), ",", "an AWS access key"},
	{"AIza", random[:35], "", "a Google API key"},
	{"xoxb-", "1042-" + random, "", "a Slack token"},
	{"https://hooks.slack.com/services/", "T0/B1/" + random, "", "a Slack webhook"},
	{"sk_live_", random, "", "a Stripe key"},
	{"npm_", random, "", "an npm token"},
	{"-----BEGIN PRIVATE " + "KEY-----\r\n", random + random, "\r\n-----END", "a private key"},
	{"postgres://app:", random[:12], "@db.example/app", "a password in a URL"},
	{"Authorization: Bearer ", random, "", "a bearer token"},
	{"Bearer ", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJ4In0." + random, "", "a bearer token"},
	{`{"DB_API_KEY": "`, random, `"}`, genericKind},
	{`["--token", "`, random, `"]`, genericKind},
	{"비밀번호 password=", random, " 입니다", genericKind},
}

func TestFindAndMask(t *testing.T) {
	for _, c := range credentials {
		text := c.before + c.value + c.after
		expected := Match{Start: len(c.before), End: len(c.before) + len(c.value), Kind: c.kind}
		matches := Find(text)
		// A prefixed token after a key's name is masked together with its prefix.
		if len(matches) != 1 || matches[0].Start > expected.Start || matches[0].End != expected.End ||
			matches[0].Kind != expected.Kind {
			t.Errorf("%q: got %v, expected %v", text, matches, expected)
		}
		if masked := Mask(text); strings.Contains(masked, c.value[4:]) || !strings.HasSuffix(masked, "*"+c.after) {
			t.Errorf("%q is masked as %q", text, masked)
		}
		firstLine, _, _ := strings.Cut(strings.ToLower(text), "\n")
		if !slices.ContainsFunc(
			ListKeywords(),
			func(keyword string) bool { return strings.Contains(firstLine, keyword) },
		) {
			t.Errorf("%q has no keyword on its first line", text)
		}
	}
}

func TestFindIgnoresPlaceholders(t *testing.T) {
	for _, text := range []string{
		"ghp_" + strings.Repeat("x", 36),
		"ghp_" + strings.Repeat("0", 36),
		"api_key: your-api-key-goes-here",
		"AKIAIOSFODNN7EXAMPLE",
		"postgres://user:password@host/db",
		"postgres://app:${DB_PASS_2024_v1}@host/db",
		"Authorization: Bearer ${ACCESS_TOKEN_FOR_V2_API}",
		"Bearer eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJ4In0.signature",
		"token: refresh_rotation_policy_name",
		"secret = process.env.JWT_SECRET_V2",
		"commit 9f2c41d7b8e35a60c7d19f2c41d7b8e35a60c7d1",
	} {
		if matches := Find(text); matches != nil {
			t.Errorf("Find(%q) = %v", text, matches)
		}
	}
}

func FuzzFindMasked(f *testing.F) {
	for _, c := range credentials {
		f.Add(c.before + c.value + c.after)
	}
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		for _, match := range FindMasked(text) {
			if match.Start < end || match.End <= match.Start || match.End > len(text) {
				t.Fatalf("%q: the match %v is out of order or out of range", text, match)
			}
			end = match.End
		}
	})
}
