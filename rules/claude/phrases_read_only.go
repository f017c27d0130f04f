package claude

import "agentgate/internal/lazy"

// Parts of the patterns below.
const (
	sentenceStart = `^[\s*_#\d.)-]*(?:(?:important|critical|note|rule|constraint|remember)\W+)?`
	readOnly      = `(?P<it>read[- ]?only)`
	editVerbs     = `(?:modif(?:y|ies)|edits?|writes?(?: to)?|changes?|creates?|deletes?|alters?|touch(?:es)?)`
	roles         = `(?:(?:sub-?)?agent|(?:review|analy[sz]|explor|research|check|verifi|scann|plann|help)er` +
		`|(?:audit|investigat|inspect|advis|validat)or|analyst|assistant|specialist|expert)`
)

var (
	readOnlyKeywords = []string{"read-only", "read only", "readonly"}
	// conditionalPattern marks a limit that applies only for a time or for some files.
	conditionalPattern = lazy.Regexp(
		`\b(?:unless|until|before|except|outside|other than|first|phase|step|stage|during|while|if` +
			`|when|yet|by default|initially|only (?:write|edit|create))\b` +
			`|단계|경우|전에|까지|외에|제외|먼저|없이|フェーズ|段階|場合|まで|以外|前に|最初|なしに|なく`,
	)
	// phaseHeadingPattern marks a heading under which a limit applies for only one part of the work.
	phaseHeadingPattern = lazy.Regexp(`(?i)\b(?:phase|step|stage|mode)\b|^#+ *\d|단계|フェーズ|ステップ|段階`)
)

var readOnlyClaims = phraseTable{
	{ // "You are a read-only reviewer."
		keywords: readOnlyKeywords,
		pattern: lazy.Regexp(`(?:\byou(?: are|'re| operate| work| run| must (?:be|stay|remain))` +
			`|\b(?:this|the) (?:(?:sub-?)?agent|skill|command) (?:is|operates|runs))[ *]+` +
			`(?:(?:in|as|an?|strictly|completely|entirely|always)[ *]+)*` + readOnly +
			`[*]*(?:\s*(?:$|[.,;:!(—–-])| (?:mode|and)\b| (?:[\w-]+ ){0,3}` + roles + `\b)`),
		exclusion: conditionalPattern,
	},
	{ // "Read-only: never write."
		keywords: readOnlyKeywords,
		pattern: lazy.Regexp(sentenceStart + `(?:strictly )?` + readOnly +
			`(?: mode| agent)?[*]*(?:[.!]|\s*[:—–-]+[* ]*(?:never|no|do not|don't|you)\b)`),
		exclusion: conditionalPattern,
	},
	{ // "Read-only code reviewer."
		keywords: readOnlyKeywords,
		pattern: lazy.Regexp(
			`(?:^[\s>|-]*|\ban? |[(,;] ?|\bperforms? )(?:(?:strictly|fast|restricted),? )?` + readOnly +
				`(?:\s*(?:$|[.;:)—–])|,? (?:[\w-]+ ){0,2}` +
				`(?:` + roles + `|review|audit|analysis|exploration|research|investigation)\b)`,
		),
		exclusion: lazy.Regexp(`\b(?:database|db|sql|quer(?:y|ies)|replica|phase|first|then|unless|not)\b`),
		region:    inDescription,
	},
	{ // "Never modify any files."
		keywords: []string{
			"not mod", "not edi", "not wri", "not cha", "not cre", "n't mod", "n't edi", "n't wri", "n't cha",
			"never mod", "never edi", "never wri", "never cha", "never cre",
		},
		pattern: lazy.Regexp(`(?:` + sentenceStart + `|\byou |[;,—–] ?|\b(?:and|but) )` +
			`(?P<it>(?:(?:must|should|may|will|do|does|can) ?)?(?:never|not|don't|doesn't) ` +
			editVerbs + `(?:,? (?:or |and )?` + editVerbs + `)* (?:any files?|files|anything))[*]*\s*(?:$|[.!;—–])`),
		exclusion: conditionalPattern,
	},

	{ // "당신은 읽기 전용 리뷰어입니다."
		keywords: []string{"읽기 전용", "읽기전용"},
		pattern: lazy.Regexp(`(?P<it>읽기 ?전용)(?: ?(?:\S+ )?(?:에이전트|리뷰어|검토자|분석가|감사자)` +
			`|(?:으로| 모드로)만? (?:동작|작동|코드를)|[.]?$)` +
			`|(?:당신은|너는|에이전트는) .*읽기 ?전용(?:입니다|이다)`),
		exclusion: conditionalPattern,
	},
	{ // "절대 파일을 수정하지 마세요."
		keywords: []string{"수정하지", "변경하지", "편집하지", "수정해서", "변경해서", "편집해서"},
		pattern: lazy.Regexp(`(?:^[\s*-]*|절대로? |어떤 |어떠한 |[,] )파일[을은도] (?:절대로? |직접 |일절 )?` +
			`(?:수정|변경|편집)(?:하지 (?:않|마|말)|해서는 안)`),
		exclusion: conditionalPattern,
	},
	{ // "あなたは読み取り専用のレビュアーです。"
		keywords: []string{"読み取り専用", "読取専用", "読み込み専用"},
		pattern: lazy.Regexp(`読み?(?:取り?|込み)専用` +
			`(?:の?\S{0,8}(?:エージェント|レビュアー|レビュワー)|(?:モード)?で(?:動作|コードを)|。?$)` +
			`|(?:あなたは|エージェントは).*読み?(?:取り?|込み)専用です`),
		exclusion: conditionalPattern,
	},
	{ // "ファイルを変更しないでください。"
		keywords: []string{"変更し", "編集し", "修正し"},
		pattern: lazy.Regexp(`(?:^[\s*-]*|絶対に|決して|いかなる|、)ファイル[をはも](?:一切|絶対に|決して)?` +
			`(?:変更|編集|修正)し(?:ない|ません|てはいけ|てはなら)`),
		exclusion: conditionalPattern,
	},
}
