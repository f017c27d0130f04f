// Package web is what the dashboard's and setup's pages share: the frame, the style and the security headers.
package web

import (
	"bytes"
	"embed"
	"html/template"
	"net/http"
	"path"
	"strings"
	"sync"

	"agentgate/internal/report"
)

//go:embed static
var static embed.FS

//go:embed frame.html
var frameText string

//go:embed notice.html
var noticeFile embed.FS

// NewMux returns routes that serve the static files.
func NewMux() *http.ServeMux {
	mux := http.NewServeMux()
	files := http.FileServerFS(static)
	mux.HandleFunc("GET /static/{name}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "max-age=3600")
		files.ServeHTTP(w, r)
	})
	return mux
}

// AddSecurityHeaders adds the headers that every page gets, and rejects writes from other sites.
// Pages run no script and load nothing from elsewhere; forms may also go to GitHub.
func AddSecurityHeaders(next http.Handler, githubURL string) http.Handler {
	policy := "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; frame-ancestors 'none'; " +
		"form-action 'self' " + githubURL + "/"
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// Frame is what surrounds a page.
type Frame struct {
	Title   string
	Section string // the path of the current item of the navigation
	Login   string // empty when signed out
	Refresh bool   // the page reloads itself while work is under way
}

// Page renders one kind of page from a View.
type Page[View any] struct{ template func() *template.Template }

// NewPage makes a page of a template file, and of others that hold definitions.
// They are read on first use, because the command line starts from the same binary.
func NewPage[View any](funcs template.FuncMap, files embed.FS, content string, parts ...string) Page[View] {
	return Page[View]{sync.OnceValue(func() *template.Template {
		t := template.New("frame").Funcs(template.FuncMap{"message": renderMessage}).Funcs(funcs)
		template.Must(t.Parse(frameText))
		template.Must(t.ParseFS(files, append(parts, content)...))
		template.Must(t.AddParseTree("content", t.Lookup(path.Base(content)).Tree))
		return t
	})}
}

// Render writes the page whole, or an error in its place.
func (p Page[View]) Render(w http.ResponseWriter, status int, frame Frame, view View) {
	var out bytes.Buffer
	data := struct {
		Frame
		View View
	}{frame, view}
	if err := p.template().Execute(&out, data); err != nil {
		panic(err) // a bug in a template, which net/http logs
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = out.WriteTo(w)
}

// renderMessage renders one of our messages, with the repository's text as code.
func renderMessage(text string) template.HTML {
	var b strings.Builder
	for part, quoted := range report.SplitMessage(text) {
		part = template.HTMLEscapeString(part)
		if quoted {
			part = "<code>" + part + "</code>"
		}
		b.WriteString(part)
	}
	return template.HTML(b.String()) //nolint:gosec // every part is escaped above
}

// Link is a call to action.
type Link struct{ Text, URL string }

type notice struct {
	Title, Text string
	Link        Link
}

var noticePage = NewPage[notice](nil, noticeFile, "notice.html")

// WriteMessage writes a page with a single message.
func WriteMessage(w http.ResponseWriter, status int, frame Frame, text string, link Link) {
	noticePage.Render(w, status, frame, notice{Title: frame.Title, Text: text, Link: link})
}
