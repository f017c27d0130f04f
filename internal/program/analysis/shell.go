package analysis

import (
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/program/artifact"
	"agentgate/internal/shell"
)

var (
	getCommandTable = sync.OnceValue(func() *shell.CommandTable { return shell.NewCommandTable() })
	// externalWord matches a path outside the project, other than a temporary file or a device.
	externalWord = lazy.Regexp(`^(?:~|\$\{?(?:HOME|USERPROFILE|XDG_\w+)\b|\.\./|` +
		`/(?:etc|usr|home|Users|root|opt|Library|bin)\b)|\.git/hooks`)
	leadingVariable = lazy.Regexp(`^\$\{?(\w+)`)
	// hostAccessOption matches the options of `docker run` that weaken the container's isolation.
	hostAccessOption = lazy.Regexp(
		`^(?:-v|--(?:privileged|volume|mount|cap-add|device|pid|ipc|net|network|security-opt))(?:=|$)`,
	)
)

// A shellScan finds the behaviours of one script.
type shellScan struct {
	*Summary
	depth int
	// externalNames contains the variables that were assigned a path outside the project.
	externalNames     map[string]bool
	blockingFunctions map[string]bool
}

// scanShell returns the canonical text of source, or false if it does not parse.
func (s *Summary) scanShell(source Source, depth int) (string, bool) {
	file, err := shell.Parse(source.Text)
	if err != nil {
		return "", false
	}
	scan := shellScan{Summary: s, depth: depth, externalNames: map[string]bool{}, blockingFunctions: map[string]bool{}}
	reachableCount := -1
	for _, statement := range file.Stmts {
		syntax.Walk(statement, scan.visitNode)
		call, isCall := statement.Cmd.(*syntax.CallExpr)
		if isCall && len(call.Args) > 0 && call.Args[0].Lit() == "exit" && reachableCount < 0 {
			reachableCount = len(s.BlockingLines)
		}
	}
	if reachableCount >= 0 {
		s.BlockingLines = s.BlockingLines[:reachableCount]
	}
	if index := slices.IndexFunc(s.Behaviors, func(b Behavior) bool { return b.Kind == Network }); index >= 0 &&
		shell.RunsDownload(source.Text) {
		s.add(Download, "", s.Behaviors[index].Line)
	}
	return canonicalizeShell(file, source), true
}

func (s shellScan) visitNode(node syntax.Node) bool {
	if node == nil {
		return true
	}
	line := int(node.Pos().Line())
	switch node := node.(type) {
	case *syntax.FuncDecl:
		previousCount := len(s.BlockingLines)
		syntax.Walk(node.Body, s.visitNode)
		if node.Name != nil {
			s.blockingFunctions[node.Name.Value] = len(s.BlockingLines) > previousCount
		}
		return false
	case *syntax.Lit:
		s.scanLiteral(node.Value, line)
	case *syntax.SglQuoted:
		s.scanLiteral(node.Value, line)
	case *syntax.ParamExp:
		if node.Param != nil && credentialVariable().MatchString(node.Param.Value) {
			s.add(CredentialRead, node.Param.Value, line)
		}
	case *syntax.Assign:
		if node.Name != nil && node.Value != nil && s.isExternal(unquoteWord(node.Value)) {
			s.externalNames[node.Name.Value] = true
		}
	case *syntax.Stmt:
		s.scanStatement(node, line)
	}
	return true
}

func unquoteWord(word *syntax.Word) string { return shell.UnquoteWords([]*syntax.Word{word})[0] }

func (s shellScan) isExternal(word string) bool {
	variable := leadingVariable().FindStringSubmatch(word)
	return externalWord().MatchString(word) || variable != nil && s.externalNames[variable[1]]
}

func (s shellScan) scanStatement(statement *syntax.Stmt, line int) {
	input := ""
	for _, redirect := range statement.Redirs {
		target := unquoteWord(redirect.Word)
		switch {
		case redirect.Hdoc != nil:
			input = unquoteWord(redirect.Hdoc)
		case strings.HasPrefix(target, "/dev/tcp/") || strings.HasPrefix(target, "/dev/udp/"):
			s.add(Network, "", line)
		case redirect.Op == syntax.RdrIn:
			s.addCredentialFiles(target, line)
		case strings.Contains(redirect.Op.String(), ">") && s.isExternal(target):
			s.add(ExternalWrite, "", line)
		}
	}
	if call, isCall := statement.Cmd.(*syntax.CallExpr); isCall && len(call.Args) > 0 {
		s.scanCommand(shell.UnquoteWords(call.Args), input, line)
	}
}

// scanCommand takes the text of the command's here-document as input.
func (s shellScan) scanCommand(words []string, input string, line int) {
	s.scanArtifact(words, line)
	if shell.ContainsWord("sudo doas su", words[0]) {
		s.add(Privilege, "", line)
	}
	script, hasScript := shell.FindInlineScript(words)
	if hasScript {
		s.scanInline(shell.LanguagePOSIX, script, line, s.depth)
	}
	if words = shell.StripWrappers(words); len(words) == 0 {
		return
	}
	name := shell.NormalizeProgram(words[0])
	operands := shell.ListOperands(words[1:])
	hasOption := func(options string) bool {
		return slices.ContainsFunc(words[1:], func(word string) bool { return shell.ContainsWord(options, word) })
	}
	interpreter, isInterpreter := shell.LookupInterpreter(name)
	switch {
	case name == "exit" && slices.Equal(operands, []string{"2"}), s.blockingFunctions[words[0]]:
		s.BlockingLines = append(s.BlockingLines, line)
	case name == "eval", hasScript && strings.HasPrefix(script, "$"):
		s.add(Evaluation, "", line)
	case isInterpreter && !hasScript:
		code := input + shell.FindOptionValue(words[1:], interpreter.InlineOptions)
		s.scanInline(interpreter.Language, code, line, s.depth)
		if code == "" && len(operands) == 0 && !hasOption("--version -V -v") {
			s.add(Evaluation, "", line) // it runs its standard input
		}
	case shell.ContainsWord("base64 base32 xxd openssl", name) && hasOption("-d -D --decode -r"):
		s.add(EncodedCode, "", line)
	case shell.ContainsWord("ssh socat gh", name):
		s.add(Network, "", line)
	case name == "env" && len(words) == 1:
		s.add(CredentialRead, "", line)
	case shell.ContainsWord("crontab launchctl systemctl", name),
		name == "git" && hasOption("--global --system") && len(operands) > 2,
		shell.ContainsWord("tee rm chmod touch", name) && slices.ContainsFunc(operands, s.isExternal),
		name == "sed" && hasOption("-i") && slices.ContainsFunc(operands, s.isExternal),
		shell.ContainsWord("cp mv ln install rsync", name) && len(operands) > 0 && s.isExternal(operands[len(operands)-1]):
		s.add(ExternalWrite, "", line)
	}
	// These take patterns or messages, in which a guard names the files that it protects.
	if !shell.ContainsWord("echo printf grep egrep rg [ test jq sed awk", name) && !s.blockingFunctions[name] {
		for _, word := range words[1:] {
			if !strings.Contains(word, " ") {
				s.addCredentialFiles(word, line)
			}
		}
	}
	s.scanCommandEffects(name, words[1:], line)
}

// scanCommandEffects looks a command up in shell's table of commands.
func (s shellScan) scanCommandEffects(name string, args []string, line int) {
	if name == "git" {
		args = shell.SkipOptions(args, "-C -c")
	}
	for _, command := range getCommandTable().ByProgram[name] {
		subcommands := strings.Fields(command.Name)[1:]
		if len(args) < len(subcommands) || !slices.Equal(args[:len(subcommands)], subcommands) {
			continue
		}
		isCertain := command.Extent == shell.Always ||
			command.RiskyOption() != "" && slices.Contains(args, command.RiskyOption())
		switch {
		case command.Effect == model.EffectReachesAnyHost:
			s.add(Network, "", line)
		case command.RunsPackage():
			for _, operand := range shell.ListOperands(args[len(subcommands):]) {
				s.add(Package, operand, line)
			}
		case !isCertain:
		case command.Effect == model.EffectDestroys:
			s.add(Destruction, command.Name, line)
		case command.Effect == model.EffectPublishes:
			s.add(Publication, command.Name, line)
		case command.Effect == model.EffectNamesSecrets:
			s.add(CredentialRead, command.Name, line)
		}
	}
}

func (s shellScan) scanArtifact(words []string, line int) {
	found, isFound := artifact.Find(words)
	if !isFound || found.IsInstalled {
		return
	}
	s.Artifacts = append(s.Artifacts, found)
	s.add(Package, found.Name, line)
	if !found.IsPinned {
		s.add(UnpinnedPackage, found.Name, line)
	}
	for i, option := range found.Options {
		name, value, hasValue := strings.Cut(option, "=")
		if !hasValue && i+1 < len(found.Options) && !shell.IsOption(found.Options[i+1]) {
			value = found.Options[i+1]
		}
		switch {
		case found.URL.Type == "docker":
			if hostAccessOption().MatchString(option) {
				s.add(Privilege, strings.TrimSpace(name+" "+value), line)
			}
		case value != found.Spec && shell.ContainsWord("-p --package --with --registry --index --index-url", name):
			s.add(Package, value, line)
		}
	}
}
