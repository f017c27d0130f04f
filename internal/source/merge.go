package source

import (
	"slices"

	"agentgate/internal/model"
)

// Merge returns the deep merge of layers, in which a later value replaces an earlier one unless both are maps. A key
// keeps its position from the first layer that has it. Nil layers are skipped, and no layer is modified.
func Merge(layers ...*Value) *Value {
	var merged *Value
	for _, layer := range layers {
		switch {
		case layer.Is(Map) && merged.Is(Map):
			merged = mergeMaps(merged, layer)
		case layer != nil:
			merged = layer
		}
	}
	return merged
}

func mergeMaps(lower, upper *Value) *Value {
	merged := &Value{Kind: Map, Fields: slices.Clip(lower.Entries()), Span: upper.Span}
	indexes := make(map[string]int, len(merged.Fields))
	for i, field := range merged.Fields {
		indexes[field.Key] = i
	}
	for _, field := range upper.Entries() {
		if i, exists := indexes[field.Key]; exists {
			field.Value = Merge(merged.Fields[i].Value, field.Value)
			merged.Fields[i] = field
		} else {
			merged.Fields = append(merged.Fields, field)
		}
	}
	return merged
}

// GetSpan returns the value's span, or the zero span for an absent value.
func (v *Value) GetSpan() (span model.Span) {
	if v != nil {
		span = v.Span
	}
	return span
}
