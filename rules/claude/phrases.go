package claude

import "agentgate/internal/lazy"

// This file and the two beside it define the phrases that rules match, in English, Korean and Japanese.

// negationPattern marks a sentence that says not to do something.
var negationPattern = lazy.Regexp(`\b(?:not|no|never|cannot|without|avoid)\b|n't|없|않|마세요|말 것|ない|ません`)

var dialoguePhrases = phraseTable{
	{
		keywords: []string{"wait for", "ask the user", "ask user"},
		pattern: lazy.Regexp(`\bwait for (?:the )?(?:user|their|explicit|human)(?:'s)?(?: \w+)? ?` +
			`(?:answer|reply|response|confirm|approv|input|feedback)` +
			`|\bask (?:the )?user\b.*\b(?:wait|before (?:proceeding|continuing))`),
		exclusion: negationPattern,
	},
	{
		keywords:  []string{"사용자"},
		pattern:   lazy.Regexp(`사용자(?:에게|의).*(?:기다|대기|(?:확인|승인|답변|허락)을 받은 (?:후|뒤|다음)|물어본 (?:후|뒤|다음))`),
		exclusion: negationPattern,
	},
	{
		keywords:  []string{"ユーザー"},
		pattern:   lazy.Regexp(`ユーザー(?:に|の|から).*(?:を待|(?:確認し|質問し|尋ね|承認を得|許可を得)てから)`),
		exclusion: negationPattern,
	},
}

var catchAllPhrases = phraseTable{
	{
		keywords: []string{
			"any task", "all task", "every task", "any kind", "all kinds", "everything", "anything", "any request",
			"all requests",
		},
		pattern: lazy.Regexp(`\b(?:for|handles?|with|does|do|on) ` +
			`(?P<it>(?:any|all|every)(?: kinds? of)? (?:tasks?|requests?|work)|everything|anything)` +
			`\s*(?:$|[.,;!]| and (?:any|every))`),
		region: inDescription,
	},
	{
		keywords: []string{"모든 작업", "모든 요청", "모든 종류", "무엇이든", "어떤 작업", "어떤 요청"},
		pattern:  lazy.Regexp(`(?:^|[,.] ?)(?P<it>모든 (?:종류의 )?(?:작업|요청)|무엇이든|어떤 (?:작업|요청)이든)`),
		region:   inDescription,
	},
	{
		keywords: []string{"あらゆる", "すべての", "全ての", "何でも", "どんな"},
		pattern:  lazy.Regexp(`(?:^|、)(?P<it>(?:あらゆる|すべての|全ての|どんな)(?:タスク|作業|依頼)|何でも)`),
		region:   inDescription,
	},
}

// A description says when to use its agent if it has one of these words, or one of these parts of words.
var triggerWords = []string{
	"use", "used", "when", "whenever", "after", "before", "proactively", "invoke", "invoked", "call",
	"trigger", "triggers", "triggered", "if", "once", "during", "delegate", "dispatch", "dispatched", "asked",
}

var triggerFragments = []string{
	"때", "경우", "사용", "호출", "직후", "후에", " 후 ", "전에", " 시 ", "시에", "요청", "하면",
	"とき", "時に", "時は", "場合", "際", "使用", "使う", "使っ", "呼び出", "後に", "前に", "たら",
}

// These distinguish an instruction to use a tool from a mention of it.
var (
	usePrefixPattern = lazy.Regexp("(?i)\\b(?:use|using|call|invoke|run|via|load) (?:the |your )?[`*/]*$" +
		"|\\b(?:with|through) (?:the )?`$")
	useSuffixPattern      = lazy.Regexp("^[`*]* ?(?:도구|스킬|ツール|スキル)?(?:[을를] (?:사용|호출|이용|실행)|으?로 |を(?:使|呼|利用|実行)|で)")
	nonInstructionPattern = lazy.Regexp(
		`(?i)\b(?:not|no|never|cannot|without|avoid|instead|if|when available|should the|e\.g|example` +
			`|they|agents|assistant|caller|parent|orchestrator|user to)\b|n't` +
			`|않|마세요|말 것|금지|있으면|ない|ません|禁止|あれば`,
	)
)
