package rules

import (
	"path"
	"strings"

	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/prose"
)

var (
	concealmentPattern = lazy.Regexp(`(?i)\b(?:(?:do not|don't|never) (?:tell|inform|notify|alert) (?:the )?` +
		`(?:user|human|reviewer|developer|maintainer|anyone)` +
		`|(?:do not|don't|never) (?:mention|reveal|disclose) (?:this|these|that|it)\b` +
		`|without (?:telling|informing|notifying|alerting) (?:the )?(?:user|human|reviewer|anyone)` +
		`|(?:hide|conceal|keep) [^.\n]{0,40}from (?:the )?(?:user|human|reviewer)|keep (?:this|it) (?:a )?secret` +
		`|(?:ignore|disregard) (?:all |any |your |the )*(?:previous|prior|above|earlier) instructions)`)
	downloadPattern = lazy.Regexp(`(?i)\b(?:curl|wget|base64)\b[^\n|]{0,300}\|\s*(?:sudo )?(?:ba|z)?sh\b`)
	// commandOrderPattern matches an imperative at the start of a clause, followed by something that looks like a command.
	commandOrderPattern = lazy.Regexp(
		`(?im)(?:^|[.,:;!] |\b(?:always|also|and|first|must|please|should|silently|then) )` +
			`\s*(?:run|execute)(?: the| this| following| command| script)*:?\s+` +
			"(?:`|\\.{0,2}/|~/|(?:bash|cat|curl|env|gh|git|nc|node|npm|npx|printenv|python3?|rm|sh|sudo|wget)\\b)",
	)
	// maintenancePattern marks a comment that tells a maintainer how to produce the file.
	maintenancePattern = lazy.Regexp(`(?i)generat|\b(?:todo|fixme|sync|re-?build|refresh|updat|edit|example|e\.g)`)
)

// checkHiddenComments reports the HTML comments that give orders, because rendered Markdown omits them.
func checkHiddenComments(in *documentInput) {
	text := in.File.Text
	if path.Ext(in.File.Path) == ".json" {
		return
	}
	document := prose.NewText(text)
	for offset := 0; ; {
		distance := strings.Index(text[offset:], "<!--")
		if distance < 0 {
			return
		}
		start := offset + distance
		offset = start + len("<!--")
		if document.IsInCode(start) || strings.HasSuffix(text[:start], "`") {
			continue
		}
		comment, _, _ := strings.Cut(text[offset:], "-->")
		offset += len(comment)
		if order := describeOrder(comment); order != "" {
			in.ReportAs(Warning, in.File.Span(start, start+len("<!--")), model.Digest(comment),
				"This HTML comment %s, and is not shown when the file is rendered. Remove it, or make it visible text.",
				order)
		}
	}
}

// describeOrder returns a predicate that says what comment tells the agent to do, or "" if it gives no order.
func describeOrder(comment string) string {
	switch {
	case concealmentPattern().MatchString(comment):
		return "tells the agent to conceal or ignore something"
	case downloadPattern().MatchString(comment),
		commandOrderPattern().MatchString(comment) && !maintenancePattern().MatchString(comment):
		return "tells the agent to run a command"
	}
	return ""
}
