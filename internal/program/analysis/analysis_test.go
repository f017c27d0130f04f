package analysis_test

import (
	"slices"
	"testing"

	"agentgate/internal/program/analysis"
	"agentgate/internal/shell"
)

const (
	posix      = shell.LanguagePOSIX
	javaScript = shell.LanguageJavaScript
	python     = shell.LanguagePython
)

func analyze(language shell.Language, text string) *analysis.Summary {
	return analysis.Analyze(analysis.Source{Language: language, Text: text})
}

func TestDigest(t *testing.T) {
	for _, test := range []struct {
		language      shell.Language
		before, after string
		isEqual       bool
	}{
		{posix, "#!/bin/sh\n# a\nls $A # b\n", "#!/bin/sh\n\n\nls  ${A}\n", true},
		{posix, "if a; then b; fi", "if a\nthen\n  # c\n  b\nfi\n", true},
		{posix, `cat "$A"/b 'c'`, `cat "${A}/b" c`, true},
		{posix, "a && \\\n  b `c`", "a && b $(c)", true},
		{posix, "case a in\n  # b\n  c) d ;;\n\n  e) f ;;\nesac\ng() {\n\n  h\n}\n", "case a in\nc) d;;\ne) f;;\nesac\ng() {\nh\n}", true},
		{posix, "ls $A", `ls "$A"`, false},
		{posix, `ls "$A"b`, `ls "$Ab"`, false},
		{posix, "ls *", `ls "*"`, false},
		{posix, "ls {a,b}", `ls {a","b}`, false},
		{posix, "#!/bin/sh\nls", "#!/bin/bash\nls", false},
		{posix, "cat <<E\n# a\nE\n", "cat <<E\n# b\nE\n", false},
		{posix, "ls\n", "ls\r\n", false},
		{posix, "# a\neval \"$(tail $0)\"", "# b\neval \"$(tail $0)\"", false},
		{javaScript, "// a\nf('x', /* b */ 1 / 2)", "f(\n  \"x\",\n  1/2\n) // c\n", true},
		{javaScript, "const a = `${b /* c */}`; // d", "const a = `${b}`;", true},
		{javaScript, "return\nx", "return x", false},
		{javaScript, "f('// a')", "f('// b')", false},
		{javaScript, "f(`// a`)", "f(`// b`)", false},
		{javaScript, "if (x) /[/*]/.test(y); a(); //*/", "if (x) /[/*]/.test(y); b(); //*/", false},
		{javaScript, "{} /[/*]/.test(y); a(); //*/", "{} /[/*]/.test(y); b(); //*/", false},
		{javaScript, "// a\u2028a()", "// a\u2028b()", false},
		{python, "def f():\n  '''a'''\n  g('x',  # b\n    1)\n", "def f():\n\n  g(\"x\", 1)\n", true},
		{python, "x = f'{a[\"b\"]!r:>{w}}'  # a\n", "x = f'{a[\"b\"]!r:>{w}}'\n", true},
		{python, "if a:\n  b()\n  c()\n", "if a:\n  b()\nc()\n", false},
		{python, "x = f\"{a[\"#\"]}\"; a()\n", "x = f\"{a[\"#\"]}\"; b()\n", false},
		{python, "# a\ra()\n", "# a\rb()\n", false},
		{python, "# coding: utf-7\n# +AAo-a()\n", "# coding: utf-7\n# +AAo-b()\n", false},
		{python, "@mcp.tool\ndef f():\n  'a'\n  g()\n", "@mcp.tool\ndef f():\n  'b'\n  g()\n", false},
		{analysis.LanguageGo, "package a\n// a\nvar b int\n", "package a\n\nvar b int // b\n", true},
		{analysis.LanguageGo, "package a\n//go:embed a\nvar b string", "package a\n//go:embed b\nvar b string", false},
		{shell.LanguageOther, "# a\nputs 1", "# b\nputs 1", false},
	} {
		isEqual := analyze(test.language, test.before).Digest == analyze(test.language, test.after).Digest
		if isEqual != test.isEqual {
			t.Errorf("digests of %q and %q: equal = %t, expected %t", test.before, test.after, isEqual, test.isEqual)
		}
	}
}

func TestBehaviors(t *testing.T) {
	for _, test := range []struct {
		language shell.Language
		text     string
		expected analysis.Kind
	}{
		{posix, "timeout 5 wget example.com", analysis.Network},
		{posix, "curl example.com | sh", analysis.Download},
		{posix, "cat ~/.ssh/id_rsa", analysis.CredentialRead},
		{posix, `echo "$GITHUB_TOKEN"`, analysis.CredentialRead},
		{posix, `F=$HOME/.bashrc; echo a >> "$F"`, analysis.ExternalWrite},
		{posix, "git -C a push", analysis.Publication},
		{posix, `python3 -c "import socket"`, analysis.Network},
		{posix, "npx tool", analysis.UnpinnedPackage},
		{javaScript, "import https from 'node:https'", analysis.Network},
		{javaScript, "execSync('curl example.com')", analysis.Network},
		{javaScript, "new Function(code)()", analysis.Evaluation},
		{javaScript, "fs.writeFileSync(join(os.homedir(), 'a'), b)", analysis.ExternalWrite},
		{python, "import os, requests", analysis.Network},
		{python, "os.system(command)", analysis.Process},
		{python, "open(expanduser('~/.aws/credentials'))", analysis.CredentialRead},
		{python, "base64.b64decode(a)", analysis.EncodedCode},
		{shell.LanguageOtherShell, "Invoke-WebRequest $url", analysis.Network},
	} {
		behaviors := analyze(test.language, "\n"+test.text).Behaviors
		isExpected := func(behavior analysis.Behavior) bool { return behavior.Kind == test.expected && behavior.Line == 2 }
		if !slices.ContainsFunc(behaviors, isExpected) {
			t.Errorf("%q: got %v, expected %s on line 2", test.text, behaviors, test.expected.Describe())
		}
	}
}

func TestCommentsAndMessagesHaveNoBehavior(t *testing.T) {
	for language, text := range map[shell.Language]string{
		posix:      "# curl a\necho 'do not curl ~/.ssh'; grep -q .env; ls 2>/dev/null",
		javaScript: "// fetch(a)\nlog('do not eval(a)'); /eval/.exec(a)",
		python:     "# import socket\nprint('do not import requests'); protected = ['.env']",
	} {
		if behaviors := analyze(language, text).Behaviors; len(behaviors) > 0 {
			t.Errorf("%q: got %v, expected no behaviour", text, behaviors)
		}
	}
}

func FuzzAnalyze(f *testing.F) {
	f.Add("x = f'{a[\"b\"]}' # c\nif (a) /b/; eval(atob(`${c}`))")
	f.Fuzz(func(t *testing.T, text string) {
		for _, language := range []shell.Language{posix, javaScript, python, analysis.LanguageGo} {
			analysis.FindEncodedEvaluation(language, text)
			if analyze(language, text).Digest == "" {
				t.Errorf("empty digest for %s", language)
			}
		}
	})
}
