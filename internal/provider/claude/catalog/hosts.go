package catalog

import (
	"slices"
	"strings"
)

// projectSites are the sites of well-known languages and tools that keep their documentation under no telling name.
var projectSites = []string{
	"anthropic.com", "claude.com", "modelcontextprotocol.io", "nodejs.org", "typescriptlang.org", "python.org",
	"rust-lang.org", "cppreference.com", "kotlinlang.org", "php.net", "laravel.com", "symfony.com", "wordpress.org",
	"vuejs.org", "nextjs.org", "expressjs.com", "js.org", "jquery.com", "getbootstrap.com", "tailwindcss.com",
	"d3js.org", "threejs.org", "reactrouter.com", "bun.sh", "palletsprojects.com", "tiangolo.com", "pydata.org",
	"numpy.org", "tensorflow.org", "pytorch.org", "scikit-learn.org", "matplotlib.org", "jupyter.org", "apache.org",
	"huggingface.co", "kaggle.com", "postgresql.org", "mysql.com", "sqlite.org", "mongodb.com", "graphql.org",
	"docker.com", "vercel.com", "heroku.com", "git-scm.com", "nginx.org", "gradle.org", "nuget.org", "asp.net",
	"dotnet.microsoft.com", "cloud.google.com",
}

// MayBePreapproved reports whether a host could be one of the documentation sites that WebFetch reads without asking.
// Claude Code does not publish that list, and the recorder reaches no real host, so this goes by the name alone.
func MayBePreapproved(host string) bool {
	host = strings.ToLower(host)
	labels := strings.Split(host, ".")
	isOfSite := func(site string) bool { return strings.HasSuffix("."+host, "."+site) }
	return slices.Contains([]string{"docs", "doc", "developer", "learn"}, labels[0]) ||
		slices.Contains([]string{"dev", "io"}, labels[len(labels)-1]) || slices.ContainsFunc(projectSites, isOfSite)
}
