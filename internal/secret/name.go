package secret

import (
	"slices"
	"strings"
)

// A confidence is how strongly a name and its context indicate that the value is a credential.
type confidence int

const (
	confidenceNone confidence = iota
	confidenceLow             // the value must also resemble a credential
	confidenceHigh            // any literal value is one
)

var (
	// credentialSuffixes end a word, as in PGPASSWORD and authtoken.
	credentialSuffixes = []string{
		"password", "passwd", "passphrase", "secret", "token", "apikey", "accesskey", "secretkey", "privatekey",
		"credential", "credentials", "authorization", "cookie",
	}
	// passwordAbbreviations have other meanings when they are the whole name.
	passwordAbbreviations = []string{"pass", "pwd", "pw"}
	ambiguousWords        = []string{
		"key",
		"auth",
		"pat",
		"sig",
		"signature",
		"jwt",
		"bearer",
		"session",
		"creds",
		"dsn",
	}
	// attributeWords end a name that describes a credential, such as TOKEN_FILE.
	attributeWords = strings.Fields(`file path dir url uri endpoint host name id arn type method mode version helper
		command cmd env var header limit count budget length size ttl ms timeout expiry stdin pattern patterns regex`)
	// keywordValues are never credentials, as in `id-token: write`.
	keywordValues = strings.Fields(`true false null none nil undefined yes off read write required optional string str
		include omit oauth password token secret`)
)

func isName(text string) bool { return text != "" && findWordEnd(text, 0, "_-") == len(text) }

func classifyName(name string) confidence {
	words := splitName(name)
	if len(words) == 0 || words[0] == "no" || slices.Contains(attributeWords, words[len(words)-1]) {
		return confidenceNone
	}
	result := confidenceNone
	for i, word := range words {
		joined := strings.Join(words[max(i-1, 0):i+1], "")
		isAbbreviation := slices.Contains(passwordAbbreviations, word)
		isCredential := isAbbreviation && i > 0 ||
			slices.ContainsFunc(
				credentialSuffixes,
				func(suffix string) bool { return strings.HasSuffix(joined, suffix) },
			)
		// A variable can end in a qualifier, as API_KEY_STAGING does.
		if isCredential && (i == len(words)-1 || name == strings.ToUpper(name)) {
			return confidenceHigh
		}
		if isCredential || isAbbreviation || slices.Contains(ambiguousWords, word) {
			result = confidenceLow
		}
	}
	return result
}

// splitName returns the words of a name in snake, kebab or camel case, in lower case and without digits.
func splitName(name string) []string {
	var words []string
	start := 0
	for i := 0; i <= len(name); i++ {
		isSeparator := i == len(name) || !isLetter(name[i])
		if i > start && (isSeparator || isUpper(name[i]) && isLower(name[i-1])) {
			words = append(words, strings.ToLower(name[start:i]))
			start = i
		}
		if isSeparator {
			start = i + 1
		}
	}
	return words
}

// accepts reports whether value is to be masked under a name of this confidence.
func (c confidence) accepts(value string) bool {
	const minPasswordLength = 8
	if c == confidenceNone || !isLiteral(value) {
		return false
	}
	counts := countCharacters(value)
	isMixed := len(value) >= minPasswordLength && counts.letters > 0 && counts.digits > 0
	return c == confidenceHigh || (isMixed || isRandom(value)) && !strings.ContainsAny(value, whitespace)
}

// isLiteral reports whether value is not a reference, a path, a URL, a keyword or a placeholder.
func isLiteral(value string) bool {
	const minLength = 3
	hasPrefix := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(value, prefix) })
	}
	switch {
	case len(strings.Trim(value, "*.…")) < minLength, strings.Contains(value, "://"):
		return false
	case strings.Contains(value, "${"), strings.Contains(value, "{{"), hasPrefix("your", "YOUR", "./", "../", "~/"):
		return false
	case hasPrefix("/", "$", "%", "<", "{") || strings.Contains(value, " $"):
		// A generated password can start with any of these.
		return countCharacters(value).digitTransitions >= minTransitions
	}
	isVariableName := strings.Contains(value, "_") && strings.Trim(value, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == ""
	return !isVariableName && !slices.Contains(keywordValues, strings.ToLower(value))
}

// isCode reports whether a value can be a command. A reviewer must see one, whatever it is named.
func isCode(value string) bool {
	hasOperator := strings.ContainsAny(value, shellOperators)
	if strings.ContainsAny(value, whitespace) {
		return hasOperator || strings.ContainsAny(value, "$`") || strings.Contains(value, " -") ||
			strings.Contains(value, "/") && !isRandom(value)
	}
	return strings.Contains(value, "$(") ||
		hasOperator && (strings.ContainsAny(value, quotes) || strings.Contains(value, "./"))
}
