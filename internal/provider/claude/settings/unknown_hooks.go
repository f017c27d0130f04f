package settings

import (
	"slices"

	"agentgate/internal/provider/claude/catalog"
	"agentgate/internal/source"
)

// hookTypes lists the values of a handler's `type`.
var hookTypes = []string{"command", "prompt", "agent", "http", "mcp_tool"}

// ExtractUnknownHooks returns a document for HookTable with the parts of hooks blocks whose meaning is unknown: the
// content of an unknown event, a handler of an unknown type, and the fields beside an entry's `hooks`.
func ExtractUnknownHooks(blocks ...*source.Value) []*source.Value {
	var documents []*source.Value
	add := func(value *source.Value, keys ...string) {
		value = &source.Value{Kind: source.List, Items: []*source.Value{value}, Span: value.Span}
		for _, key := range slices.Backward(keys) {
			value = &source.Value{Kind: source.Map, Fields: []source.Field{{Key: key, Value: value}}}
		}
		documents = append(documents, value)
	}
	for _, block := range blocks {
		for _, event := range block.Entries() {
			isKnown := slices.Contains(catalog.HookEvents, event.Key)
			if isComment(event.Key) || !isKnown && findIntendedEvent(event.Key) != "" {
				continue
			}
			if !isKnown && !event.Value.Is(source.List) {
				add(event.Value, "hooks", event.Key)
			}
			for _, group := range event.Value.Items {
				if !group.Get("hooks").Is(source.List) {
					if !isKnown {
						add(group, "hooks", event.Key)
					}
					continue
				}
				for _, field := range group.Entries() {
					if field.Key != "hooks" {
						add(field.Value, "hooks", event.Key, field.Key)
					}
				}
				for _, handler := range group.Get("hooks").Items {
					hookType := handler.Get("type").Str()
					if !isKnown || hookType != "" && !slices.Contains(hookTypes, hookType) {
						add(handler, "hooks", event.Key)
					}
				}
			}
		}
	}
	return documents
}

// IsValidHandler reports whether ReadHooks reads value as a hook.
func IsValidHandler(value *source.Value) bool {
	_, handlerShape := hookShapes()
	return handlerShape("", value) == nil
}
