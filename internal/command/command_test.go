package command_test

import (
	"fmt"
	"strings"
	"testing"

	"agentgate/internal/command"
)

var comments = map[string]string{
	"/agentgate approve":                                  "approve",
	"  /AgentGate   APPROVE.  \r\n":                       "approve",
	"/agentgate approve looks fine to me":                 "approve looks fine to me",
	"Checked it.\r\n\r\n/agentgate\u00a0re-run":           "rerun",
	"/agentgate explain 코드 리뷰어":                           "explain 코드 리뷰어",
	"/agentgate":                                          "help",
	"> quoted\n\n/agentgate revoke":                       "revoke",
	"```\ncode\n```\n/agentgate help":                     "help",
	"/agentgate approved":                                 "approved",
	"Please run /agentgate approve":                       "",
	"/agentgates approve":                                 "",
	"> /agentgate approve":                                "",
	"> as the bot says:\n/agentgate approve":              "",
	"`/agentgate approve`":                                "",
	"Type `\n/agentgate approve\n`":                       "",
	"    /agentgate approve":                              "",
	"\t/agentgate approve":                                "",
	"```\n/agentgate approve\n```":                        "",
	"````\n```\n/agentgate approve":                       "",
	"- ~~~sh\n  /agentgate approve":                       "",
	"<!--\n/agentgate approve\n-->":                       "",
	"<pre>\n\n/agentgate approve\n</pre>":                 "",
	"<blockquote>\n\n/agentgate approve\n\n</blockquote>": "",
	"Type <code>\n/agentgate approve\n</code>":            "",
	"Hidden <!--\n/agentgate approve\n-->":                "",
	"- /agentgate approve":                                "",
	"<pre>\nlog\n</pre>\n\n/agentgate revoke":             "revoke",
	"- checked\n/agentgate approve":                       "approve",
	"A stray ` mark\n/agentgate revoke":                   "revoke",
	"/agentgate can `Bash(echo  *a*)`":                    "can `Bash(echo  *a*)`",
	"<blockquote>\n/agentgate approve</blockquote>":       "",
}

func TestParse(t *testing.T) {
	for body, expected := range comments {
		if c, _ := command.Parse(body); strings.TrimSpace(c.Verb+" "+c.Argument) != expected {
			t.Errorf("%q: got %+v, expected %q", body, c, expected)
		}
	}
}

func TestParseSelectsOneCommand(t *testing.T) {
	for body, expected := range map[string]string{
		"/agentgate rerun\n/agentgate revoke too broad":               "revoke too broad [rerun]",
		"/agentgate approve\r\n\r\n/agentgate revoke":                 "revoke  [approve]",
		"/agentgate revoke\n/agentgate approve":                       "revoke  [approve]",
		"/agentgate help\n/agentgate approve ok\n/agentgate rerun":    "approve ok [help rerun]",
		"/agentgate can `Bash(ls)` now\n/agentgate explain main":      "can `Bash(ls)` now [explain]",
		"/agentgate approve\n\n> /agentgate revoke":                   "approve  []",
		strings.Repeat("/agentgate x\n", 3) + "  /agentgate  Revoke.": "revoke  [x x x]",
	} {
		c, _ := command.Parse(body)
		if actual := fmt.Sprintf("%s %s %v", c.Verb, c.Argument, c.IgnoredVerbs); actual != expected {
			t.Errorf("%q: got %q, expected %q", body, actual, expected)
		}
		if (c.FormatIgnored() == "") != (len(c.IgnoredVerbs) == 0) {
			t.Errorf("%q: the notice is %q", body, c.FormatIgnored())
		}
	}
}

func TestParseLimitsNesting(t *testing.T) {
	for _, marker := range []string{"- ", "> ", "1. > "} {
		nested := strings.Repeat(marker, 50_000) + "/agentgate approve\n"
		if c, _ := command.Parse(nested + nested + "\n/agentgate revoke"); c.Verb != command.Revoke {
			t.Errorf("%q: got %+v", marker, c)
		}
	}
}

func FuzzParse(f *testing.F) {
	for body := range comments {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		command.Parse(body)
		fence := "```" + strings.Repeat("`", strings.Count(body, "`"))
		for _, wrapped := range []string{"> " + strings.ReplaceAll(body, "\n", "\n> "), fence + "\n" + body + "\n" + fence} {
			if c, found := command.Parse(wrapped); found {
				t.Errorf("%q gives %+v", wrapped, c)
			}
		}
	})
}
