package toolset

import (
	"fmt"
	"slices"

	"agentgate/internal/model"
	"agentgate/internal/program"
	"agentgate/internal/provider/claude/settings"
	"agentgate/internal/source"
	"agentgate/internal/xslices"
)

// Fingerprint is the same for two project scopes whose settings and MCP files say the same and run the same code.
type Fingerprint struct {
	// Own covers the scope's own files, and Shared the files that reach it from elsewhere.
	Own, Shared string
}

// Fingerprint returns the fingerprint of a project scope.
func (s *Scope) Fingerprint() Fingerprint {
	var fingerprint Fingerprint
	add := func(digest string, isOwn bool) {
		if isOwn {
			fingerprint.Own += digest
		} else {
			fingerprint.Shared += digest
		}
	}
	for _, file := range s.env.files {
		digest := s.Project.computeFileDigest(file.Root, func() []program.Code { return s.listSettingsCode(file) })
		add(digest, slices.Contains(s.Settings, file))
	}
	for _, file := range s.env.mcpFiles {
		digest := s.Project.computeFileDigest(
			file.Root,
			func() []program.Code { return s.Project.listServerCode(file) },
		)
		add(digest, file == s.Project.MCP[s.Dir])
	}
	return fingerprint
}

// computeFileDigest returns a digest of a file's content and code, or "" for a file that says nothing. Many scopes may
// share a file, so each digest is made only once.
func (p *Project) computeFileDigest(root *source.Value, findCode func() []program.Code) string {
	if root == nil || len(root.Fields) == 0 {
		return ""
	}
	return p.digests.Get(root, func() string {
		parts := []string{root.Canonical()}
		for _, code := range findCode() {
			parts = append(parts, code.Version, fmt.Sprint(code.Faults))
		}
		return model.Digest(parts...)
	})
}

func (s *Scope) listSettingsCode(file *settings.File) []program.Code {
	code := xslices.Map(file.Hooks.List, func(hook settings.Hook) program.Code {
		return s.Project.GetCode(s.getSettingsDirectory(file), hook.Definition)
	})
	for _, script := range file.ListAllowedScripts() {
		code = append(code, s.Project.GetCode(s.getSettingsDirectory(file), script.Definition))
	}
	for _, helper := range file.ListHelpers() {
		code = append(code, s.Project.GetCode(s.getSettingsDirectory(file), helper.Definition))
	}
	return code
}

func (p *Project) listServerCode(file *settings.MCPFile) []program.Code {
	return xslices.Map(file.Servers, func(server settings.Server) program.Code {
		return p.servers[file][server.Pattern()].Code
	})
}
