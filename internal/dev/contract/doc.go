// Package contract tests the behaviour of GitHub that agentgate depends on.
//
// By default the tests run against the stand-in, package fakehub. With AGENTGATE_CONTRACT_REPOSITORY set, the same
// tests run against that scratch repository on GitHub. See docs/contributing.md.
package contract
