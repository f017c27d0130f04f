package workflow

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/display"
	"agentgate/internal/model"
	"agentgate/internal/shell"
	"agentgate/internal/xslices"
)

// loginActions leave a credential in the environment or on the disk for later steps.
const loginActions = `aws-actions/configure-aws-credentials aws-actions/aws-secretsmanager-get-secrets azure/login
	google-github-actions/auth docker/login-action webfactory/ssh-agent hashicorp/vault-action
	1password/load-secrets-action crazy-max/ghaction-import-gpg azure/k8s-set-context tailscale/github-action
	infisical/secrets-action dopplerhq/secrets-fetch-action google-github-actions/get-secretmanager-secrets`

// maxLocatedReferences limits the searches for a secret's own line in one value, each of which takes linear time.
const maxLocatedReferences = 100

// A secretScope says how close a secret is to the agent.
type secretScope uint8

const (
	scopeOtherStep secretScope = iota // only in the runner's memory
	scopeStored                       // an earlier step leaves it in the environment or on the disk
	scopeOwnStep
)

// A credential is a secret, or the result of a login through OIDC.
type credential struct {
	name  string
	scope secretScope
	span  model.Span
}

// listCredentials returns each credential of the job once, with the closest first. It omits the job's token.
func (j *Job) listCredentials() []credential {
	if j.Step == nil {
		return nil
	}
	credentials := j.Step.listSecrets(scopeOwnStep)
	for _, name := range slices.Sorted(maps.Keys(j.Env)) {
		credentials = appendSecrets(credentials, j.Env[name], scopeOwnStep)
	}
	for _, step := range j.Step.ListEarlier() {
		scope := scopeOtherStep
		if step.storesCredentials() {
			scope = scopeStored
		}
		secrets := step.listSecrets(scope)
		if name := step.getActionName(); len(secrets) == 0 && shell.ContainsWord(loginActions, name) {
			secrets = []credential{{name: name, scope: scope, span: step.Value.Get("uses").Span}}
		}
		credentials = append(credentials, secrets...)
	}
	for _, step := range j.Step.ListLater() {
		credentials = append(credentials, step.listSecrets(scopeOtherStep)...)
	}
	slices.SortStableFunc(credentials, func(a, b credential) int { return cmp.Compare(b.scope, a.scope) })
	return xslices.DeduplicateBy(credentials, func(c credential) string { return c.name })
}

func (s *Step) listSecrets(scope secretScope) []credential {
	credentials := appendSecrets(nil, s.Interpolate(s.Value.Get("run")), scope)
	for _, entry := range slices.Concat(s.Value.Get("with").Entries(), s.Value.Get("env").Entries()) {
		credentials = appendSecrets(credentials, s.Interpolate(entry.Value), scope)
	}
	return credentials
}

func appendSecrets(credentials []credential, value Word, scope secretScope) []credential {
	if !strings.Contains(strings.ToLower(value.Text), "secrets") {
		return credentials
	}
	for i, reference := range listReferences(value.Text) {
		name, isSecret := strings.CutPrefix(reference, "secrets")
		if isSecret && name != ".github_token" {
			name = "secrets" + strings.ToUpper(name)
			found := credential{name: name, scope: scope, span: value.Span}
			if i < maxLocatedReferences {
				found.span = value.Slice(name).Span
			}
			credentials = append(credentials, found)
		}
	}
	return credentials
}

// storesCredentials reports whether the secrets that the step receives outlive it.
func (s *Step) storesCredentials() bool {
	if s.getActionName() == "actions/checkout" {
		return s.getInput("persist-credentials").Text != "false"
	}
	return shell.ContainsWord(loginActions, s.getActionName()) ||
		containsAny(s.getScript().Text, "GITHUB_ENV exportVariable ~/. $HOME/. .npmrc login set-url")
}

// listAssets returns what an attacker who controls the agent gains, the most valuable first.
func (j *Job) listAssets() []Part {
	var assets, modelKeys []Part
	for _, credential := range j.listCredentials() {
		part := Part{Text: display.Quote(credential.name), Span: credential.span}
		switch {
		case credential.scope == scopeOtherStep:
		case containsAny(credential.name, "API_KEY OAUTH_TOKEN"):
			modelKeys = append(modelKeys, part)
		default:
			assets = append(assets, part)
		}
	}
	assets = append(assets, modelKeys...)
	for _, permission := range j.Token {
		if permission.Access == WriteAccess && permission.Scope != DefaultScopes {
			assets = append(
				assets,
				Part{Text: "a token with " + display.Quote(permission.String()), Span: permission.Span},
			)
		}
	}
	definition := j.Step.Definition
	if runner := definition.Value.Get("runs-on"); runner != nil && strings.Contains(runner.Canonical(), "self-hosted") {
		assets = slices.Insert(assets, 0, Part{Text: "a self-hosted runner", Span: runner.Span})
	}
	if slices.ContainsFunc(j.Step.ListEarlier(), (*Step).storesJobToken) && j.canWrite("contents") {
		assets = append(assets, Part{Text: "the token that the checkout stores", Span: j.Span})
	}
	for _, step := range definition.Steps {
		cache := step.Value.Get("with").Get("cache")
		if strings.HasSuffix(step.getActionName(), "cache") || cache != nil && cache.Text != "false" {
			return append(assets, Part{Text: "a cache that other runs restore", Span: step.Value.Span})
		}
	}
	return assets
}

func (s *Step) storesJobToken() bool {
	return s.getActionName() == "actions/checkout" && s.storesCredentials()
}

// canWrite reports whether a token of the job may write scope.
func (j *Job) canWrite(scope string) bool {
	return slices.ContainsFunc(j.Token, func(permission Permission) bool {
		return permission.Access == WriteAccess &&
			slices.Contains([]string{scope, AllScopes, DefaultScopes}, permission.Scope)
	})
}

// compareCredentials returns a grant for each credential that another step of the job gains. The provider compares the
// agent's own inputs and variables.
func compareCredentials(previous, job *Job) []model.Grant {
	known := map[string]secretScope{}
	for _, credential := range previous.listCredentials() {
		known[credential.name] = credential.scope
	}
	var grants []model.Grant
	for _, credential := range job.listCredentials() {
		scope, isKnown := known[credential.name]
		if credential.scope == scopeOwnStep || isKnown && scope >= credential.scope {
			continue
		}
		grant := model.Grant{
			Kind:       model.GrantToken,
			Key:        "credential " + credential.name,
			Label:      compare.FormatLabel(credential.name),
			Capability: model.CapabilityNetwork,
			Summary:    "shares its runner with a step that has " + display.Quote(credential.name),
			Cause:      model.NewCause(credential.span),
		}
		if credential.scope == scopeStored {
			grant.Key = "stored " + grant.Key
			grant.Effect = model.EffectNamesSecrets
			grant.Summary = "can read " + display.Quote(
				credential.name,
			) + ", which an earlier step leaves on the runner"
		}
		grants = append(grants, grant)
	}
	return grants
}

const (
	egressHardening   = "egress-policy: block"
	checkoutHardening = "persist-credentials: false"
)

// listHardening returns the measures by which earlier steps limit the agent, and the hosts that they exempt.
func (j *Job) listHardening() (measures []string, hosts []Word) {
	if j.Step == nil {
		return nil, nil
	}
	earlier := j.Step.ListEarlier()
	if !slices.ContainsFunc(earlier, (*Step).storesJobToken) {
		measures = append(measures, checkoutHardening)
	}
	for _, step := range earlier {
		if !shell.ContainsWord("step-security/harden-runner bullfrogsec/bullfrog", step.getActionName()) {
			continue
		}
		if step.getInput("egress-policy").Text != "audit" {
			measures = append(measures, egressHardening)
			hosts = slices.Concat(
				hosts,
				step.getInput("allowed-endpoints").Split(" \n"),
				step.getInput("allowed-domains").Split(" \n"),
			)
		}
		if step.getInput("disable-sudo").Text == "true" || step.getInput("disable-sudo-and-containers").Text == "true" {
			measures = append(measures, "disable-sudo")
		}
	}
	if j.findStepChecks().hasActorCheck {
		measures = append(measures, "a permission check")
	}
	return measures, hosts
}

// compareHardening returns a grant for each measure that job loses, and for each host that it adds to an egress block.
func compareHardening(previous, job *Job) []model.Grant {
	before, knownHosts := previous.listHardening()
	after, hosts := job.listHardening()
	var grants []model.Grant
	for _, measure := range before {
		// A job without a checkout has not chosen to keep its token off the disk.
		isImplicit := measure == checkoutHardening && !slices.ContainsFunc(previous.Step.ListEarlier(), isCheckout)
		if !isImplicit && !slices.Contains(after, measure) {
			grant := newOptionGrant("unset", Option{Name: measure})
			grant.Effect = model.EffectLosesGuard
			grant.Summary = "is no longer limited by " + display.Quote(measure)
			grants = append(grants, grant)
		}
	}
	known := listTexts(knownHosts)
	for _, host := range hosts {
		if slices.Contains(before, egressHardening) && !slices.Contains(known, host.Text) {
			grant := newOptionGrant("set", Option{Name: "allowed endpoint", Value: host.Text, Span: host.Span})
			grant.Summary = "can connect to " + display.Quote(host.Text)
			grants = append(grants, grant)
		}
	}
	return grants
}

func isCheckout(step *Step) bool { return step.getActionName() == "actions/checkout" }
