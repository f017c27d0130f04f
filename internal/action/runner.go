package action

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"agentgate/internal/github"
)

// runnerEnvironment holds the variables and the event that GitHub Actions passes to a job.
// See https://docs.github.com/actions/reference/workflows-and-actions/variables.
type runnerEnvironment struct {
	eventName string
	event     event
	owner     string
	name      string
	// workflowPath is the file of the running workflow, or "" if it is in another repository.
	workflowPath string

	apiURL     string
	graphQLURL string
	serverURL  string
	token      string
	teamsToken string

	summaryFile string
	outputFile  string
}

// event contains the fields that we read from a payload. A re-run gets the payload of the first run.
type event struct {
	Action string      `json:"action"`
	Sender github.User `json:"sender"`

	Pull github.Pull `json:"pull_request"`
	// Before is set for a push to the pull request.
	Before string `json:"before"`

	MergeGroup github.MergeGroup `json:"merge_group"`

	Issue struct {
		Number int       `json:"number"`
		Pull   *struct{} `json:"pull_request"`
	} `json:"issue"`
	Comment github.Comment `json:"comment"`
	Changes struct {
		Body previousValue `json:"body"`
		Base struct {
			Ref previousValue `json:"ref"`
		} `json:"base"`
	} `json:"changes"`
}

// A previousValue is what a field held before the edit that an event is about.
type previousValue struct {
	From string `json:"from"`
}

func readRunnerEnvironment() (runnerEnvironment, error) {
	for _, name := range []string{"GITHUB_EVENT_NAME", "GITHUB_EVENT_PATH", "GITHUB_REPOSITORY", "GITHUB_API_URL"} {
		if os.Getenv(name) == "" {
			const hint = "this command runs inside GitHub Actions; elsewhere, use `agentgate diff`"
			return runnerEnvironment{}, fmt.Errorf("%s is not set: %s", name, hint)
		}
	}
	r := runnerEnvironment{
		eventName:   os.Getenv("GITHUB_EVENT_NAME"),
		apiURL:      os.Getenv("GITHUB_API_URL"),
		graphQLURL:  os.Getenv("GITHUB_GRAPHQL_URL"),
		serverURL:   strings.TrimRight(os.Getenv("GITHUB_SERVER_URL"), "/"),
		token:       os.Getenv("GITHUB_TOKEN"),
		summaryFile: os.Getenv("GITHUB_STEP_SUMMARY"),
		outputFile:  os.Getenv("GITHUB_OUTPUT"),
	}
	if !github.IsHTTPURL(r.apiURL) {
		return runnerEnvironment{}, fmt.Errorf("GITHUB_API_URL is %q, which is not an HTTP address", r.apiURL)
	}
	if r.token == "" {
		return runnerEnvironment{}, errors.New(
			"GITHUB_TOKEN is not set: give the step `env: {GITHUB_TOKEN: ${{ github.token }}}`",
		)
	}
	r.teamsToken = cmp.Or(os.Getenv("AGENTGATE_TEAMS_TOKEN"), r.token)

	repository := os.Getenv("GITHUB_REPOSITORY")
	r.owner, r.name, _ = strings.Cut(repository, "/")
	if r.owner == "" || r.name == "" {
		return runnerEnvironment{}, fmt.Errorf("GITHUB_REPOSITORY is %q, which is not OWNER/NAME", repository)
	}
	// The variable contains OWNER/NAME/PATH@REF.
	if rest, ok := strings.CutPrefix(os.Getenv("GITHUB_WORKFLOW_REF"), repository+"/"); ok {
		r.workflowPath, _, _ = strings.Cut(rest, "@")
	}

	payload, err := os.ReadFile(os.Getenv("GITHUB_EVENT_PATH")) //nolint:gosec // the runner names it
	if err != nil {
		return runnerEnvironment{}, fmt.Errorf("cannot read the event: %w", err)
	}
	if err := json.Unmarshal(payload, &r.event); err != nil {
		return runnerEnvironment{}, fmt.Errorf("the file in GITHUB_EVENT_PATH is not a GitHub event: %w", err)
	}
	return r, nil
}

// appendToFile adds text to one of the runner's files. It does nothing if the runner gave no such file.
func appendToFile(path, text string) error {
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600) //nolint:gosec // the runner names it
	if err != nil {
		return err
	}
	if _, err := file.WriteString(text); err != nil {
		_ = file.Close()
		return err
	}
	return file.Close()
}
