package analysis

import (
	"strings"

	"agentgate/internal/lazy"
	"agentgate/internal/shell"
)

// The patterns match one line in the form that formatLine returns: no comments, no spaces except between two words,
// and each string in double quotes, empty if it is prose. They cover all languages but shell.
var (
	networkCall = lazy.Regexp(`\bfetch\(|\b(?:XMLHttpRequest|WebSocket|EventSource|sendBeacon|urlopen)\b|` +
		`(?:require\(|import\(?|from)"(?:node:)?(?:https?|http2|net|tls|dgram|dns|axios|got|undici|node-fetch|ws)["/]|` +
		`\b(?:import (?:\w+,)*|from )(?:requests|httpx|aiohttp|urllib3|urllib\.request|socket|http|smtplib|ftplib)\b|` +
		`from urllib import request|^(?:import)?"net(?:/http|/smtp)?"|\b(?:Deno|Bun)\.(?:connect|listen|serve)\b|` +
		`(?i:\b(?:Invoke-WebRequest|Invoke-RestMethod|iwr|irm|WebClient|HttpClient|reqwest|curl_init)\b)|` +
		`(?:^|[|;&(])(?:curl|wget)\b|Net::HTTP|\bLWP\b|"open-uri"`)
	processCall = lazy.Regexp(`child_process|\bsubprocess\b|\b(?:exec(?:File)?Sync|execFile|spawn(?:Sync)?|execa)\(|` +
		`\bos\.(?:system|popen|exec\w*|spawn\w*|posix_spawn\w*|fork)\(|\bpty\b|"os/exec"|\bexec\.Command|` +
		`\bDeno\.(?:Command|run)\b|\bBun\.\$|\$\x60|\b(?:system|popen|shell_exec|passthru)\(|\bOpen3\b|Start-Process`)
	evaluationCall = lazy.Regexp(`(?:^|[^.\w])(?:eval|Function|__import__|instance_eval)\(|\(0,eval\)|` +
		`\b(?:globalThis|global|window|builtins)(?:\[|\.(?:eval|exec)\b)|__builtins__|\.constructor\(|` +
		`\bvm\.(?:run|Script|compile)|runIn(?:This|New)Context|\b(?:pickle|marshal)\.loads?\(|\brunpy\b|` +
		`(?:\brequire|\bimport|import_module)\([^"]|(?i:Invoke-Expression|\biex\b)`)
	pythonExecCall = lazy.Regexp(`(?:^|[^.\w])exec\(`)
	decodingCall   = lazy.Regexp(`\batob\(|Buffer\.from\(.*"(?:base64|base64url|hex)"|fromCharCode\(\.\.\.|` +
		`\b(?:b(?:16|32|64|85)decode|urlsafe_b64decode|unhexlify|fromhex|decompress|DecodeString|base64_decode|` +
		`decode64|FromBase64String|inflateSync|gunzipSync|createDecipheriv)\(|codecs\.decode\(`)
	environmentDump = lazy.Regexp(`(?:stringify|dumps|entries|dict|str)\((?:process\.env|os\.environ)[,)]`)
	environmentRead = lazy.Regexp(`(?i:env|environ|getenv)(?:\.get)?\W{1,2}([A-Z][A-Z0-9_]+)`)
	readCall        = lazy.Regexp(`(?i)read|open|home|expanduser|copy|load|Get-Content`)
	writeCall       = lazy.Regexp(`(?i)write|append(?:File|_)|mkdir|makedirs|unlink|\brm|remove|copy|rename|symlink|` +
		`chmod|open\(.*"[wax]b?\+?"|Out-File|(?:Set|Add)-Content`)
	externalLocation = lazy.Regexp(`homedir\(|\.home\(|expanduser|UserHomeDir|\b(?:HOME|USERPROFILE|APPDATA)\b|` +
		`"(?:~/|/(?:etc|usr|home|Users|root|opt|Library|bin)\b)|\.git/hooks`)
	assignedName = lazy.Regexp(`^(?:(?:export )?(?:const|let|var) )?(\w+):?=[^=]`)
	blockingExit = lazy.Regexp(`(?i)exit(?:code)?[(= ](?:2|[\w.]*(?:block|deny)\w*)\b|` +
		`\b_?(?:emit_?|output_?)?(?:block|deny|refuse)(?:_?(?:call|command|tool|with\w*|and\w*))?\(|(?:return|[(=])"(?:deny|block)"`)
	// computedExit matches an exit whose status is the result of a call or a variable, as in `sys.exit(main())`.
	computedExit   = lazy.Regexp(`(?i:exit)(?:\(|Code=)(?:await )?[A-Za-z_]`)
	successfulExit = lazy.Regexp(`^(?:(?:sys|process|Deno)\.)?exit\(0?\)`)
)

// scanTokens adds the behaviours of a language other than shell.
func (s *Summary) scanTokens(tokens []token, depth int) {
	// externalNames contains the variables that were assigned a path outside the project.
	externalNames := map[string]bool{}
	// In JavaScript, exec starts a process.
	importsChildProcess := false
	isUnreachable := false
	hasComputedExit := false
	var returnLines []int // of `return 2`
	for start, end := 0, 0; start < len(tokens); start = end {
		lineNumber := tokens[start].line
		isTopLevel := false
		isExternal := false
		for end = start; end < len(tokens) && tokens[end].line == lineNumber; end++ {
			item := tokens[end]
			isTopLevel = isTopLevel || item.isTopLevel
			isExternal = isExternal || item.kind == tokenCode && externalNames[item.text]
			if item.kind == tokenString {
				s.scanLiteral(item.text, lineNumber)
			}
		}
		line := formatLine(tokens[start:end])
		isExternal = isExternal || externalLocation().MatchString(line)
		if match := assignedName().FindStringSubmatch(line); match != nil && isExternal {
			externalNames[match[1]] = true
		}
		if isExternal && writeCall().MatchString(line) {
			s.add(ExternalWrite, "", lineNumber)
		}
		importsChildProcess = importsChildProcess || strings.Contains(line, "child_process")
		callsExec := pythonExecCall().MatchString(line)
		if callsExec && !importsChildProcess {
			s.add(Evaluation, "", lineNumber)
		}
		if callsExec && importsChildProcess || processCall().MatchString(line) {
			s.add(Process, "", lineNumber)
			s.scanInline(shell.LanguagePOSIX, joinArguments(tokens[start:]), lineNumber, depth)
		}
		s.scanLine(line, lineNumber)
		hasComputedExit = hasComputedExit || computedExit().MatchString(line)
		if strings.TrimSuffix(line, ";") == "return 2" {
			returnLines = append(returnLines, lineNumber)
		}
		if isTopLevel && successfulExit().MatchString(line) {
			isUnreachable = isUnreachable || end < len(tokens)
		}
	}
	if hasComputedExit {
		s.BlockingLines = append(s.BlockingLines, returnLines...)
	}
	if isUnreachable {
		s.BlockingLines = nil
	}
}

func (s *Summary) scanLine(line string, lineNumber int) {
	addIfMatched := func(kind Kind, pattern *lazy.Pattern) {
		if pattern.MatchString(line) {
			s.add(kind, "", lineNumber)
		}
	}
	addIfMatched(Network, networkCall())
	addIfMatched(Evaluation, evaluationCall())
	addIfMatched(EncodedCode, decodingCall())
	addIfMatched(CredentialRead, environmentDump())
	for _, match := range environmentRead().FindAllStringSubmatch(line, -1) {
		if credentialVariable().MatchString(match[1]) {
			s.add(CredentialRead, match[1], lineNumber)
		}
	}
	// A guard lists the same files in order to protect them.
	if readCall().MatchString(line) {
		s.addCredentialFiles(line, lineNumber)
	}
	s.scanDecisions(line, lineNumber)
	if blockingExit().MatchString(line) {
		s.BlockingLines = append(s.BlockingLines, lineNumber)
	}
}

func formatLine(tokens []token) string {
	var line strings.Builder
	followsWord := false
	for _, item := range tokens {
		isWord := item.kind == tokenCode && strings.TrimLeft(item.text, "!\"#%&'()*+,-./:;<=>?@[\\]^`{|}~") != ""
		switch {
		case item.kind == tokenString && strings.ContainsAny(item.text, " \n"):
			line.WriteString(`""`)
		case item.kind == tokenString:
			line.WriteString(`"` + item.text + `"`)
		case isWord && followsWord:
			line.WriteString(" " + item.text)
		case item.kind == tokenCode:
			line.WriteString(item.text)
		}
		followsWord = isWord
	}
	return line.String()
}

// joinArguments returns the strings of the first call in tokens as a command line.
func joinArguments(tokens []token) string {
	const maxTokens = 100
	var words []string
	depth := 0
	for _, item := range tokens[:min(len(tokens), maxTokens)] {
		switch {
		case item.line > tokens[0].line && depth <= 0:
			return strings.Join(words, " ")
		case item.kind == tokenString:
			words = append(words, strings.TrimSuffix(strings.TrimSuffix(item.text, "`"), "${"))
		case item.text == "(":
			depth++
		case item.text == ")":
			depth--
		}
	}
	return strings.Join(words, " ")
}
