// Package lsp is the language server. It runs the engine of `check` and `diff` on an editor's unsaved buffers.
package lsp

import (
	"context"
	"io"
	"os"

	"agentgate/internal/cli"
)

// Command is the lsp command.
type Command struct {
	OnlyEdits bool `help:"Report on a file that is not open only once its diagnostics change."`
	Stdio     bool `hidden:""` // some clients always pass it
	cli.PolicyFlags
}

// Help is shown under the command's summary.
func (Command) Help() string {
	return `Speaks the Language Server Protocol on standard input and output. An editor starts it.
It reports what check finds, marks the lines that need approval, and offers fixes, hovers and completions.`
}

// Run serves one client until it exits.
func (c *Command) Run(ctx context.Context, env *cli.Env) error {
	// env.Out is flushed only at the end of the process.
	return c.Serve(ctx, env.Version, struct {
		io.ReadCloser
		io.Writer
	}{io.NopCloser(env.In), os.Stdout})
}
