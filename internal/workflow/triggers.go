package workflow

import (
	"slices"

	"agentgate/internal/model"
	"agentgate/internal/source"
	"agentgate/internal/xslices"
)

// Trigger is an event that starts a workflow.
type Trigger struct {
	Event string
	// Types lists the activity types that start the workflow. It is empty if all of them do.
	Types []string
	Span  model.Span

	hasBranchFilter bool
}

// publicEvents are the events that a user without write access can cause, and whose runs still get the secrets.
// `pull_request` is excluded, because a run for a fork has no secrets and so cannot start an agent.
var publicEvents = []string{
	"discussion", "discussion_comment", "fork", "gollum", "issue_comment", "issues", "pull_request_review",
	"pull_request_review_comment", "pull_request_target", "watch", "workflow_run",
}

// IsPublic reports whether people without write access can cause the event.
func (t Trigger) IsPublic() bool { return slices.Contains(publicEvents, t.Event) }

func readTriggers(on *source.Value) []Trigger {
	triggers := xslices.Map(listScalars(on), func(event *source.Value) Trigger {
		return newTrigger(event.Text, nil, event.Span)
	})
	for _, entry := range on.Entries() {
		trigger := newTrigger(entry.Key, entry.Value.Get("types"), entry.Span)
		trigger.hasBranchFilter = entry.Value.Get("branches") != nil
		triggers = append(triggers, trigger)
	}
	return triggers
}

func newTrigger(event string, types *source.Value, span model.Span) Trigger {
	trigger := Trigger{Event: event, Span: span}
	for _, activity := range listScalars(types) {
		trigger.Types = append(trigger.Types, activity.Text)
	}
	if len(trigger.Types) == 0 && (event == "pull_request" || event == "pull_request_target") {
		trigger.Types = []string{"opened", "reopened", "synchronize"}
	}
	return trigger
}

// listScalars returns the items of a list, or a single text as a list of one.
func listScalars(value *source.Value) []*source.Value {
	if value.Is(source.String) {
		return []*source.Value{value}
	}
	return value.Elements()
}
