package secret

import "strings"

// shape is a family of tokens that start alike. With its prefix, each is at least shortestToken long.
type shape struct {
	prefixes string
	body     class
	// shortest is the least length of the body.
	shortest int
}

// shapes are the tokens that are masked wherever they stand. The lengths are
// lower bounds, since vendors lengthen their tokens. A token that has no prefix
// is still masked in a launch, as a random word, and after a label such as Bearer.
var shapes = []shape{
	{"ghp_ gho_ ghu_ ghs_ ghr_", alphanumeric, 20},                                  // GitHub
	{"github_pat_", urlSafe, 20},                                                    // GitHub
	{"glpat- gldt- glrt- glptt- gloas- glcbt- glsoat- glagent-", urlSafe | dot, 16}, // GitLab
	{"ATATT3 ATCTT3 ATBB", anyBase64, 24},                                           // Atlassian
	{"AKIA ASIA", upper | digit, 16},                                                // AWS
	{"AIza GOCSPX-", urlSafe, 24},                                                   // Google
	{"ya29.", urlSafe | dot, 24},                                                    // Google
	{"sk-", urlSafe, 20},                                                            // OpenAI, Anthropic and others
	{"gsk_ xai- pplx- r8_ hf_ fc-", alphanumeric, 30},                               // Groq, xAI, Perplexity, Replicate, Hugging Face, Firecrawl
	{"tvly- pcsk_ lsv2_ nvapi- ctx7sk-", urlSafe, 24},                               // Tavily, Pinecone, LangSmith, NVIDIA, Context7
	{"sk_live_ sk_test_ rk_live_ rk_test_ whsec_", alphanumeric, 16},                // Stripe
	{"shpat_ shpca_ shppa_ shpss_ sq0atp- sq0csp-", urlSafe, 22},                    // Shopify, Square
	{"xoxa- xoxb- xoxc- xoxe- xoxp- xoxr- xoxs- xapp-", urlSafe, 15},                // Slack
	{"hooks.slack.com/services/ discord.com/api/webhooks/", anyBase64, 30},          // webhooks
	{"SG.", urlSafe | dot, 40},                                                      // SendGrid
	{"npm_ ntn_ secret_ lin_api_ lin_oauth_", alphanumeric, 30},                     // npm, Notion, Linear
	{"pypi- dckr_pat_ rubygems_ figd_ PMAK-", urlSafe, 24},                          // PyPI, Docker, RubyGems, Figma, Postman
	{"dop_v1_ doo_v1_ dor_v1_ dapi pul- nfp_ sbp_ phx_", alphanumeric, 32},          // DigitalOcean, Databricks, Pulumi, Netlify, Supabase, PostHog
	{"sb_secret_ tskey- pscale_tkn_ pscale_pw_ HRKU-", urlSafe, 20},                 // Supabase, Tailscale, PlanetScale, Heroku
	{"sntrys_ sntryu_ glsa_ glc_ NRAK- ops_eyJ", anyBase64, 24},                     // Sentry, Grafana, New Relic, 1Password
	{"hvs. hvb. dp.pt. dp.st.", urlSafe | dot, 24},                                  // Vault, Doppler
	{"AGE-SECRET-KEY-1", upper | digit, 50},                                         // age
	{jwtPrefix, urlSafe | dot, 17},
}

const (
	shortestToken   = 20
	shortestKeyLine = 40
	jwtPrefix       = "eyJ"
	keyHeader       = "PRIVATE KEY-----"
)

// labels are the words after which a random word is surely a credential.
var labels = []string{"bearer", "basic", "token", "secret", "password", "apikey", "api_key", "api-key", "api key", "access_key"}

// startsWord reports whether a word starts at i, also after an escape such as \n, \u003e or %20.
func startsWord(text string, i int) bool {
	if !is(text[i], alphanumeric|base64Sign) {
		return false
	}
	return i == 0 || !is(text[i-1], alphanumeric) ||
		i >= 2 && text[i-2] == '\\' || i >= 3 && text[i-3] == '%' || i >= 6 && text[i-6] == '\\' && text[i-5] == 'u'
}

// tokenAt returns the token in the word that starts at i, if there is one, and how far the text needs no further look.
func tokenAt(text string, i int, candidates []shape) (token span, examined int) {
	rest := text[i:]
	for _, s := range candidates {
		if !strings.HasPrefix(rest, s.prefixes) {
			continue
		}
		body := strings.TrimRight(randomStart(rest[len(s.prefixes):], s.body), ".")
		if len(body) < s.shortest {
			continue
		}
		end := i + len(s.prefixes) + len(body)
		if s.prefixes == jwtPrefix && strings.Count(body, ".") < 2 {
			return span{}, end
		}
		return span{i, end}, end
	}
	if followsLabel(text[:i]) {
		word := strings.TrimRight(randomStart(rest, anyBase64|dot), ".")
		if len(word) >= shortestToken && isRandom(word) {
			return span{i, i + len(word)}, i + len(word)
		}
		return span{}, i + len(word)
	}
	if strings.HasSuffix(text[:i], "://") {
		return passwordAt(text, i), i
	}
	return span{}, i
}

// passwordAt returns the password of the URL whose user starts at i, unless it reads like an example.
func passwordAt(text string, i int) span {
	end := strings.IndexAny(text[i:], "@/ \"\\\n")
	if end < 0 || text[i+end] != '@' {
		return span{}
	}
	userInfo := text[i : i+end]
	_, password, _ := strings.Cut(userInfo, ":")
	if len(password) < 8 || !isJumbled(password) || strings.ContainsAny(password, "{<[") || randomStart(password, anyClass) != password {
		return span{}
	}
	if host, found := hostAt(text, i); found && host.start == i {
		return span{}
	}
	return span{i + end - len(password), i + end}
}

// followsLabel reports whether a text ends as "Bearer " and `api_key="` do.
func followsLabel(before string) bool {
	end := len(before)
	for end > 0 && len(before)-end < 6 && isLabelGap(before[end-1]) {
		end--
	}
	if end == len(before) || end < 2 || !is(before[end-1], letter) {
		return false
	}
	const toLower = 'a' - 'A'
	last, secondLast := before[end-1]|toLower, before[end-2]|toLower
	for _, label := range labels {
		endsAlike := last == label[len(label)-1] && secondLast == label[len(label)-2]
		if endsAlike && end >= len(label) && strings.EqualFold(before[end-len(label):end], label) {
			return true
		}
	}
	return false
}

func isLabelGap(c byte) bool {
	return c == ' ' || c == '=' || c == ':' || c == '"' || c == '\'' || c == '\\'
}

// privateKeysIn finds the body of each PEM private key.
func privateKeysIn(text string) []span {
	var found []span
	for from := 0; ; {
		next := strings.Index(text[from:], keyHeader)
		if next < 0 {
			return found
		}
		from += next + len(keyHeader)
		if body := keyBody(text, from); body.start < body.end {
			found = append(found, body)
			from = body.end
		}
	}
}

// keyBody returns the lines of base64 that start at i.
func keyBody(text string, i int) span {
	body := span{start: skipLineBreaks(text, i)}
	for at := body.start; ; at = skipLineBreaks(text, body.end) {
		line := leading(text[at:], alphanumeric|base64Sign)
		isLast := line != "" && at > body.start && strings.HasPrefix(text[skipLineBreaks(text, at+len(line)):], "-----END")
		if len(line) < shortestKeyLine && !isLast || len(line) >= shortestToken && randomStart(line, anyClass) != line {
			return body
		}
		body.end = at + len(line)
	}
}

// skipLineBreaks also passes over those that are escaped, or were turned into spaces.
func skipLineBreaks(text string, i int) int {
	for i < len(text) {
		isEscaped := text[i-1] == '\\' && (text[i] == 'n' || text[i] == 'r')
		if !isEscaped && strings.IndexByte(" \r\n\\", text[i]) < 0 {
			break
		}
		i++
	}
	return i
}
