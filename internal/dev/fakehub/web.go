package fakehub

import (
	"bytes"
	"html/template"
	"io"
	"net/http"
	"regexp"
	"slices"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"
)

func (h *Hub) newWebHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /login/oauth/authorize", h.authorize)
	mux.HandleFunc("POST /login/oauth/access_token", h.exchangeCode)
	mux.HandleFunc("POST /settings/apps/new", h.registerApp)
	mux.HandleFunc("POST /organizations/{org}/settings/apps/new", h.registerApp)
	mux.HandleFunc("POST /install", h.installOnAllOrganisations)
	mux.HandleFunc("GET /{owner}/{repo}/pull/{number}", h.showPull)
	mux.HandleFunc("/", h.showOtherPage)
	return mux
}

// formatAppPageURL returns the path of the App's page. The hub must be locked.
func (h *Hub) formatAppPageURL() string {
	if h.behaviour.DataResidency {
		return "/apps/owner/" + Slug
	}
	return "/apps/" + Slug
}

func (h *Hub) showOtherPage(w http.ResponseWriter, r *http.Request) {
	defer h.lock()()
	if r.URL.Path != h.formatAppPageURL()+"/installations/new" {
		http.Error(w, "This is a stand-in for GitHub. It shows only pull requests.", http.StatusNotFound)
		return
	}
	_, _ = io.WriteString(w, `<!doctype html><title>Install</title>
<form method="post" action="/install"><button id="install">Install</button></form>`)
}

func (h *Hub) installOnAllOrganisations(w http.ResponseWriter, r *http.Request) {
	unlock := h.lock()
	installations := slices.Clone(h.installations)
	setupURL := h.setupURL
	unlock()
	for _, installation := range installations {
		installation.Install()
	}
	http.Redirect(w, r, setupURL+"?setup_action=install", http.StatusSeeOther)
}

// RenderMarkdown turns GitHub's Markdown into HTML. Unlike GitHub it filters nothing, so it shows whatever a comment
// lets through.
func RenderMarkdown(markdown string) string {
	var out bytes.Buffer
	renderer := goldmark.New(
		goldmark.WithExtensions(extension.GFM),
		goldmark.WithRendererOptions(html.WithUnsafe(), html.WithHardWraps()),
	)
	_ = renderer.Convert([]byte(markdown), &out) // to memory
	return out.String()
}

// highlightDiffs marks the added and removed lines of each diff block in page, which GitHub colours.
func highlightDiffs(page string) string {
	block := regexp.MustCompile(`(?s)<code class="language-diff">.*?</code>`)
	added, removed := regexp.MustCompile(`(?m)^\+.*`), regexp.MustCompile(`(?m)^-.*`)
	return block.ReplaceAllStringFunc(page, func(diff string) string {
		return removed.ReplaceAllString(added.ReplaceAllString(diff, "<ins>$0</ins>"), "<del>$0</del>")
	})
}

var pullPage = template.Must(template.New("").Funcs(template.FuncMap{
	"render": func(markdown string) template.HTML {
		return template.HTML(highlightDiffs(RenderMarkdown(markdown))) //nolint:gosec // the page's policy stops scripts
	},
}).Parse(`<!doctype html><meta charset="utf-8"><title>{{.Title}}</title><style>
body { max-width: 900px; margin: 24px auto; font: 14px/1.5 Inter, system-ui, sans-serif; color: #1f2328 }
article { border: 1px solid #d1d9e0; border-radius: 6px; margin: 16px 0; padding: 0 16px 4px }
header { margin: 0 -16px; padding: 8px 16px; background: #f6f8fa; border-bottom: 1px solid #d1d9e0; border-radius: 6px 6px 0 0; font-weight: 600 }
table { border-collapse: collapse } td, th { border: 1px solid #d1d9e0; padding: 6px 13px } tr:nth-child(even) { background: #f6f8fa }
code { background: #818b981f; border-radius: 6px; padding: .2em .4em; font-size: 85% } a { color: #0969da; text-decoration: none }
pre { background: #f6f8fa; border-radius: 6px; padding: 16px } pre code { background: none; padding: 0 }
ins, del { text-decoration: none } ins { background: #dafbe1; color: #116329 } del { background: #ffebe9; color: #82071e }
details { margin: 8px 0 } blockquote { margin: 0; padding: 0 1em; border-left: 4px solid #9a6700 }
</style><h1>{{.Title}}</h1><p>Check: <b>{{.Check.Conclusion}}</b> · {{.Check.Output.Title}}</p>
{{range .Comments}}<article><header>{{.Login}}</header>{{render .Body}}</article>{{end}}`))

func (h *Hub) findPull(fullName, number string) *Pull {
	defer h.lock()()
	repo := h.repos[fullName]
	if repo == nil {
		return nil
	}
	return repo.findPullByNumber(number)
}

func (h *Hub) showPull(w http.ResponseWriter, r *http.Request) {
	pull := h.findPull(r.PathValue("owner")+"/"+r.PathValue("repo"), r.PathValue("number"))
	if pull == nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
	_ = pullPage.Execute(w, object{"Title": pull.title, "Check": pull.Check(), "Comments": pull.Comments()})
}
