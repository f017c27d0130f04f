package base

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"agentgate/internal/model"
	"agentgate/internal/provider"
	"agentgate/internal/secret"
	"agentgate/internal/tree"
)

// storedAccess is what an evaluator needs without its tree. Its JSON is stored, so fields may be added but not changed.
type storedAccess struct {
	Access
	// RuleLocations has the line of each allow rule, by its text.
	RuleLocations map[string]model.Location `json:"ruleLocations,omitempty"`
	ModeLocation  model.Location            `json:"modeLocation,omitzero"`
	// SkillNames holds the skills that the subject can see.
	SkillNames []string `json:"skillNames,omitempty"`
}

func (v view) newStoredAccess() *storedAccess {
	access := v.getAccess()
	stored := &storedAccess{Access: *access, RuleLocations: map[string]model.Location{}}
	stored.ModeLocation = access.Mode.Span.Location()
	for _, rule := range access.Rules {
		if rule.Decision == model.DecisionAllow {
			stored.RuleLocations[rule.Text] = rule.Span.Location()
		}
	}
	stored.SkillNames = v.project.skillNames.Get(v.subject.Scope, func() []string {
		var names []string
		for _, subject := range v.project.definitions {
			if subject.Kind == model.KindSkill && tree.IsWithin(v.subject.Scope, subject.Scope) {
				names = append(names, subject.Name)
			}
		}
		return names
	})
	return stored
}

// encodeAccess masks credentials, which rules can contain.
func encodeAccess(access *storedAccess) provider.EncodedPart {
	maskString := json.MarshalToFunc(func(encoder *jsontext.Encoder, text string) error {
		return encoder.WriteToken(jsontext.String(secret.Mask(text)))
	})
	var encoded bytes.Buffer
	err := json.MarshalWrite(&encoded, access, json.WithMarshalers(maskString), json.Deterministic(true),
		jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil {
		panic(fmt.Sprintf("evaluator type %T cannot be encoded: %v", access.Evaluator, err))
	}
	return provider.EncodedPart{Digest: model.Digest(encoded.String()), JSON: encoded.String()}
}

// storedEvaluator implements provider.Evaluator, and provider.EvaluatorPart as its only part.
type storedEvaluator struct {
	provider *Provider
	access   storedAccess
}

// DecodePart implements provider.EvaluatorDecoder.
func (p *Provider) DecodePart(encoded string) (provider.EvaluatorPart, error) {
	// The default evaluator supplies only the type. Its field values must not survive.
	evaluator, _ := reflect.New(reflect.TypeOf(p.NewDefaultAccess().Evaluator).Elem()).Interface().(Evaluator)
	stored := &storedEvaluator{provider: p, access: storedAccess{Access: Access{Evaluator: evaluator}}}
	if err := json.Unmarshal([]byte(encoded), &stored.access, jsontext.AllowDuplicateNames(true)); err != nil {
		return nil, fmt.Errorf("decode %s evaluator: %w", p.ID, err)
	}
	return stored, nil
}

// NewEvaluator implements provider.EvaluatorDecoder.
func (*Provider) NewEvaluator(parts []provider.EvaluatorPart) (provider.Evaluator, error) {
	if len(parts) == 1 {
		if stored, ok := parts[0].(*storedEvaluator); ok {
			return stored, nil
		}
	}
	return nil, errors.New("parts must contain exactly one result of DecodePart")
}

func (e *storedEvaluator) CountItems() int { return len(e.access.Tools) + len(e.access.Rules) }

func (e *storedEvaluator) Decide(call model.Call) model.Answer {
	answer := e.provider.decide(&e.access.Access, call)
	if call.Tool == "Skill" && answer.Decision != model.DecisionAbsent &&
		!slices.Contains(e.access.SkillNames, call.Argument) {
		return newUnknownSkillAnswer(answer)
	}
	return answer
}

func newUnknownSkillAnswer(toolAnswer model.Answer) model.Answer {
	return model.Answer{Decision: model.DecisionAbsent, Certain: toolAnswer.Certain, Reason: "no skill has that name"}
}

func (e *storedEvaluator) Locate(answer model.Answer) model.Location {
	if answer.Rule == "" {
		return e.access.ModeLocation
	}
	return e.access.RuleLocations[answer.Rule]
}

func (e *storedEvaluator) Compare(base provider.Evaluator) []model.Grant {
	previous, _ := base.(*storedEvaluator)
	pair := accessPair{
		before:      &previous.access.Access,
		after:       &e.access.Access,
		forNewTools: &previous.access.Access,
		locate:      model.NewCause,
	}
	var change model.Change
	change.AddGrants(pair.listToolGrants())
	change.AddGrants(pair.listCallGrants())
	return change.Grants
}
