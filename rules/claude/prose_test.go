package claude_test

import (
	"fmt"
	"strings"
	"testing"

	"agentgate/internal/dev/treetest"
)

func TestDelegation(t *testing.T) {
	const read, vague, context = "tools: Read", "3 warning vague-description", "6 warning assumes-context"
	crowd := files{}
	for i := range 40 {
		description := "Use when " + strings.Repeat(fmt.Sprint("word", i, " "), 300)
		text := fmt.Sprintf("---\nname: n%d\ndescription: %s\ntools: Read\n---\nWork.", i, description)
		crowd[fmt.Sprintf(".claude/agents/%d.md", i)] = text
	}
	alike := newDescriptionTree("Use when a pull request needs review for style.", read)
	alike[".claude/agents/b.md"] = strings.NewReplacer("name: a", "name: b", "review", "Review,").
		Replace(alike[treetest.Path])
	passage := strings.Repeat("Keep each change small enough to review in one sitting, with its own tests.\n", 4)
	runFixtures(t, map[string]fixture{
		"bare role":     {newDescriptionTree("Security expert", read), vague},
		"Korean role":   {newDescriptionTree("코드를 리뷰하는 에이전트", read), vague},
		"Japanese role": {newDescriptionTree("テストのヘルパー", read), vague},
		"no trigger": {
			newDescriptionTree("Audits request handlers for injection flaws and missing checks of authority.", read),
			"3 notice vague-description",
		},
		"short, with a when": {newDescriptionTree("Use after each commit.", read), noFindings},
		"Korean trigger":     {newDescriptionTree("코드 변경 후 사용하세요", read), noFindings},
		"Japanese trigger":   {newDescriptionTree("テストが失敗したときに使う", read), noFindings},
		"Spanish":            {newDescriptionTree("Experto en seguridad", read), noFindings},
		"French":             {newDescriptionTree("Expert de la revue de code", read), noFindings},
		"Chinese":            {newDescriptionTree("代码审查专家", read), noFindings},
		"Russian":            {newDescriptionTree("Эксперт по security", read), noFindings},

		"as discussed":      {newPromptTree(read, "Fix it as we discussed earlier."), context},
		"the conversation":  {newPromptTree(read, "Use the plan from earlier in this conversation."), context},
		"output style":      {newPromptTree(read, "Follow the current output style."), context},
		"Korean context":    {newPromptTree(read, "아까 하던 조사를 이어서 하세요."), context},
		"Japanese context":  {newPromptTree(read, "さっきの続きをお願いします。"), context},
		"the steps above":   {newPromptTree(read, "Follow the steps above, as discussed above."), noFindings},
		"knows that it can": {newPromptTree(read, "You cannot see our previous conversation."), noFindings},
		"quoted":            {newPromptTree(read, `Flag phrases such as "as we discussed earlier".`), noFindings},
		"block quote":       {newPromptTree(read, "> as we discussed earlier"), noFindings},
		"chatbot work":      {newPromptTree(read, "Store the conversation history in Redis."), noFindings},

		"asks and waits":     {newPromptTree(read, "Wait for the user's confirmation."), "6 notice needs-dialogue"},
		"Korean waits":       {newPromptTree(read, "사용자에게 묻고 답을 기다리세요."), "6 notice needs-dialogue"},
		"waits for a build":  {newPromptTree(read, "Wait for the build to finish."), noFindings},
		"any task":           {newDescriptionTree("Use for any task.", read), "3 notice catch-all-agent"},
		"any task of a kind": {newDescriptionTree("Use for any task that touches SQL.", read), noFindings},
		"alike":              {alike, "3 notice overlapping-description"},
		"over budget":        {crowd, "3 warning description-budget"},
		"repeats": {
			addFiles(newPromptTree(read, passage), "CLAUDE.md", passage),
			"6 notice repeats-claude-md",
		},
		"omits CLAUDE.md": {
			addFiles(newPromptTree(read+"\nomitClaudeMd: true", passage), "CLAUDE.md", passage),
			noFindings,
		},
		"nothing to go by": {newPromptTree(read, ""), "5 warning empty-prompt"},
	})
}

func TestAssumesContextInKoreanAndJapanese(t *testing.T) {
	const introduction = "You review each pull request for mistakes, " +
		"and you report what you find with its file and its line.\n\n"
	fixtures := map[string]fixture{
		"at the start": {newPromptTree("tools: Read", "앞서 언급한 파일을 검토하세요."), "6 warning assumes-context"},
	}
	for _, sentence := range []string{
		"앞서 논의한 내용을 바탕으로 코드를 검토하세요.",
		"위에서 논의한 대로 수정하세요.",
		"앞에서 이야기한 요구사항을 빠짐없이 반영하세요.",
		"지금까지 논의된 내용을 요약하세요.",
		"이전 대화에서 정한 규칙을 따르세요.",
		"지난번에 얘기했던 버그를 고치세요.",
		"앞서 말씀드린 방식으로 진행하세요.",
		"조금 전에 말한 함수를 리팩터링하세요.",
		"우리가 나눈 대화를 참고하세요.",
		"위 대화 내용을 참고해서 작성하세요.",
		"아까 정한 이름을 쓰세요.",
		"先ほど話した内容に基づいてレビューしてください。",
		"前回議論した方針に従ってください。",
		"これまでのやり取りを踏まえて、漏れのないように実装してください。",
		"以前お話しした件を調べてください。",
		"この会話で決めた名前を使ってください。",
	} {
		fixtures[sentence] = fixture{newPromptTree("tools: Read", introduction+sentence), "8 warning assumes-context"}
	}
	for _, sentence := range []string{
		"위에서 설명한 절차를 따르세요.",
		"앞서 언급한 규칙을 지키세요.",
		"이전 대화는 볼 수 없습니다.",
		"앞서 논의한 내용을 안다고 가정하지 마세요.",
		"이전 커밋과 비교하세요.",
		"방금 수정한 파일의 테스트를 실행하세요.",
		"챗봇의 이전 대화를 Redis에 저장하세요.",
		"팀에서 논의한 내용은 docs/에 있습니다.",
		"단위 대화 상자를 검토하세요.",
		"上記の手順に従ってください。",
		"これまでの会話は参照できません。",
		"前回のコミットと比較してください。",
		"先ほど作成したファイルをテストしてください。",
		"名前の会話文を翻訳してください。",
		"「先ほど話した件」のような表現を指摘してください。",
	} {
		fixtures[sentence] = fixture{newPromptTree("tools: Read", introduction+sentence), noFindings}
	}
	runFixtures(t, fixtures)
}
