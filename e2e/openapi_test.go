package e2e

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
)

// loadAPIDescription is the part of GitHub's OpenAPI description that AGENTGATE_TEST_OPENAPI names, or nil.
var loadAPIDescription = sync.OnceValue(func() routers.Router {
	path := os.Getenv("AGENTGATE_TEST_OPENAPI")
	if path == "" {
		return nil
	}
	doc, err := openapi3.NewLoader().LoadFromFile(path)
	if err != nil {
		panic(err)
	}
	lenient := []openapi3.ValidationOption{
		openapi3.DisableExamplesValidation(),
		openapi3.DisableSchemaDefaultsValidation(),
	}
	router, err := legacy.NewRouter(doc, lenient...)
	if err != nil {
		panic(err)
	}
	return router
})

var undescribedPaths = regexp.MustCompile(
	`^/(user|orgs/[^/]+)/repos$|^/repos/[^/]+/[^/]+/(branches/|git/matching-refs/|activity$|actions/)`,
)

// validateCall checks a call against the description, if there is one.
func validateCall(r *http.Request) error {
	if loadAPIDescription() == nil || undescribedPaths.MatchString(r.URL.Path) {
		return nil
	}
	// The description has a single parameter where a ref or a path may hold slashes.
	flat := r.Clone(r.Context())
	for _, prefix := range []string{"/git/ref/", "/contents/", "/rules/branches/"} {
		if before, after, found := strings.Cut(r.URL.Path, prefix); found {
			flat.URL.Path = before + prefix + strings.ReplaceAll(after, "/", "-")
		}
	}
	route, parameters, err := loadAPIDescription().FindRoute(flat)
	if err != nil {
		return err
	}
	return openapi3filter.ValidateRequest(r.Context(), &openapi3filter.RequestValidationInput{
		Request:    flat,
		PathParams: parameters,
		Route:      route,
		Options: &openapi3filter.Options{
			AuthenticationFunc:  openapi3filter.NoopAuthenticationFunc,
			SkipSettingDefaults: true,
		},
	})
}
