package cli

import "io"

// Completion is the completion command.
type Completion struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of ${enum}."`
}

// Help is shown under the command's summary.
func (Completion) Help() string {
	return `Examples:

    source <(agentgate completion bash)      in ~/.bashrc
    source <(agentgate completion zsh)       in ~/.zshrc, after compinit
    agentgate completion fish | source       in ~/.config/fish/config.fish`
}

// Each script has the shell run agentgate with the line so far in COMP_LINE. The program then prints the choices.
const (
	bashCompletion = "complete -o default -C agentgate agentgate\n"
	zshCompletion  = "autoload -U +X bashcompinit && bashcompinit\n" + bashCompletion
	fishCompletion = "complete -c agentgate -f -a '(env COMP_LINE=(commandline -cp) agentgate)'\n"
)

// Run prints the script for a shell.
func (c *Completion) Run(env *Env) error {
	script := bashCompletion
	switch c.Shell {
	case "zsh":
		script = zshCompletion
	case "fish":
		script = fishCompletion
	}
	_, err := io.WriteString(env.Out, script)
	return err
}
