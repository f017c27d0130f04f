package claude

import "agentgate/internal/lazy"

// Parts of the patterns below. A verb that needs two people ("discussed") points at the conversation. One that does
// not ("explained above") usually points at the prompt itself.
const (
	koreanEarlier = `(?:앞서서?|앞에서|위에서|이전에|전에|예전에|지난 ?번에?|저번에?|지금까지|여태까?지?|그동안|우리가|저희가|함께)`
	koreanJustNow = `(?:아까|방금 ?전?에?|조금 전에?|좀 전에?)`
	// The endings make the verb describe a noun, in the past: "what we discussed".
	koreanDiscussed = `(?:(?:논의|이야기|얘기|상의|의논|합의|협의|대화)(?:한|했던|하던|된|했듯이?|해 ?온)` +
		`|(?:(?:이야기|얘기|대화)를? )?(?:나눈|나눴던|나누었던) (?:대화|이야기|얘기|논의)|(?:이야기|얘기|대화)를? ?(?:나눈|나눴던)` +
		`|말씀 ?(?:드린|드렸던|드렸듯이?|하신|하셨던))`

	japaneseEarlier   = `(?:先ほど|さきほど|先程|さっき|前回|以前に?|この前|先に|前に|これまでに?|今までに?|ここまでに?|上で|一緒に)`
	japaneseDiscussed = `(?:お?話し(?:した|た|合った|ていた)|(?:議論|相談|合意)し(?:た|ていた|てきた)|お伝えした)`
)

var (
	// These mark a prompt that knows that the agent starts fresh, or that handles other people's conversations. Most
	// negations in these languages are about something else in the sentence.
	koreanContextExclusion = lazy.Regexp(`수[는가도]? 없|[지질] 못|모[릅른르]|지[는도]? (?:않|마|말)(?:습|는|으|세|십|아|고| 것|라|기)` +
		`|기억[이은] 없|챗봇|고객|저장|데이터베이스|세션에|로그`)
	japaneseContextExclusion = lazy.Regexp(`できな|できま|見え[なま]|知ら[なず]|知りま|覚えていな|覚えていま|前提[にと]しな` +
		`|(?:引き継|共有さ|渡さ|含ま|参照し|依存し).{0,4}(?:ない|ません)|チャットボット|顧客|保存|データベース|ログ`)
)

var contextReferences = phraseTable{
	{ // "as we discussed earlier"
		keywords: []string{
			"discussed", "we agreed", "we talked", "we decided", "we were ", "we just ", "mentioned earl",
			"mentioned bef", "told you", "left off",
		},
		pattern: lazy.Regexp(
			`\b(?:(?:as|like|what|that) )?(?:we|you and i)(?:'ve| have)? (?:just |already |previously )?` +
				`(?:discussed|agreed|talked about|decided earlier|were (?:discussing|working on|looking at))` +
				`(?: earlier| before)?` +
				`|\bas (?:(?:previously|already) discussed|discussed (?:earlier|before|previously)` +
				`|i (?:mentioned|told you) (?:earlier|before))|\bwhere we left off`,
		),
		exclusion: lazy.Regexp(`\b(?:not|never|cannot|avoid|above|below)\b|n't`),
	},
	{ // "earlier in this conversation"
		keywords: []string{"conversation", "our discussion", "earlier discussion", "previous discussion"},
		pattern: lazy.Regexp(`\b(?:earlier|previously|so far) in (?:this|our|the) conversation` +
			`|\bour (?:(?:previous|earlier|last|prior) )?(?:conversation|discussion)\b` +
			`|\b(?:from|in|on|use|review|read) the (?:(?:previous|earlier|parent|main|preceding) ` +
			`(?:conversation|discussion)|conversation (?:so far|above))\b`),
		exclusion: negationPattern,
	},
	{ // "Follow the current output style."
		keywords: []string{"output style", "auto memory", "auto-memory"},
		pattern: lazy.Regexp(`\b(?:follow|use|using|match|keep|respect|apply|check|consult|from|in) (?:to )?` +
			`(?P<it>(?:the |my |your )?` +
			`(?:(?:current|active|configured|same|user's|parent's|session's) output style|auto[- ]memory))`),
		exclusion: negationPattern,
	},

	{ // "앞에서 논의한 대로", "아까 말한 파일"
		keywords: []string{"논의", "이야기", "얘기", "상의", "의논", "합의", "협의", "대화", "말씀", "아까", "방금", "조금 전", "좀 전"},
		pattern: lazy.Regexp(`(?:^|[\s*(])(?P<it>(?:` + koreanEarlier + `|` + koreanJustNow + `) ?` +
			`(?:(?:우리가|저희가|함께|이미|제가|나와|저와|사용자와|사용자가|대화에서|대화 중에?) )*` + koreanDiscussed +
			`|아까 (?:\S+ )?(?:하던|했던|보던|본|정한|결정한|언급한|설명한|작업하던|그 )` +
			`|` + koreanJustNow + ` (?:\S+ )?(?:하던|보던|말한|말했던))`),
		exclusion: koreanContextExclusion,
	},
	{ // "이전 대화에서", "지금까지의 논의"
		keywords: []string{"대화", "논의"},
		pattern: lazy.Regexp(`(?:^|[\s*(])(?P<it>(?:이전의?|앞선|앞의|위의?|지난|직전의?|지금까지의?|그동안의|우리의?|방금 전의?) ` +
			`(?:대화|논의)|(?:이|이번) 대화(?:의 앞|에서 (?:앞서|이미|논의|정한|결정한|나온)))`),
		exclusion: koreanContextExclusion,
	},
	{ // "앞서 언급한 파일", with nothing before it in the prompt
		keywords:  []string{"앞서", "앞에서", "이전에"},
		pattern:   lazy.Regexp(`(?:앞서|앞에서|이전에) (?:말한|말했던|언급한|언급했던|언급된|정한|결정한)`),
		exclusion: koreanContextExclusion,
		region:    atPromptStart,
	},
	{ // "先ほど話した件", "これまでの会話"
		keywords: []string{"話し", "議論", "相談", "合意", "お伝え", "会話", "やり取り", "やりとり", "先ほど", "さきほど", "先程", "さっき"},
		pattern: lazy.Regexp(japaneseEarlier + `(?:私たちが|ユーザーと|一緒に)?` + japaneseDiscussed +
			`|(?:先ほど|さきほど|先程|さっき)(?:の(?:会話|議論|話|続き|調査|件|やり[取と]り)|決めた|言った|伝えた)` +
			`|(?:前回|(?:^|[、はて])前|以前|直前|これまで|今まで|ここまで|上記|私たち)の(?:会話|議論|やり[取と]り|話し合い)` +
			`|この会話(?:で(?:既に|すでに|決め|出た|話し)|の(?:前半|冒頭))`),
		exclusion: japaneseContextExclusion,
	},
}
