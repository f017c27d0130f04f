package base

import (
	"strings"

	"agentgate/internal/lazy"
	"agentgate/internal/model"
	"agentgate/internal/shell"
	"agentgate/internal/workflow"
)

// Flag is a flag of a command line, or an operand if Name is empty. Value has a span even if it has no text.
type Flag struct {
	Name  string
	Value workflow.Word
}

// ParseFlags splits arguments into flags. Each of valueFlags takes the next argument. Each of listFlags takes all
// arguments up to the next flag, and is returned once for each. Both lists are separated by white space.
func ParseFlags(arguments []workflow.Word, valueFlags, listFlags string) []Flag {
	var flags []Flag
	pendingName := ""
	for _, argument := range arguments {
		isOption := shell.IsOption(argument.Text)
		name, value, hasValue := strings.Cut(argument.Text, "=")
		switch {
		case pendingName != "" && shell.ContainsWord(valueFlags, pendingName):
			flags = append(flags, Flag{Name: pendingName, Value: argument})
			pendingName = ""
		case !isOption:
			flags = append(flags, Flag{Name: pendingName, Value: argument})
		case hasValue:
			flags = append(flags, Flag{Name: name, Value: argument.Slice(value)})
			pendingName = ""
		case shell.ContainsWord(valueFlags, name) || shell.ContainsWord(listFlags, name):
			pendingName = name
		default:
			flags = append(flags, Flag{Name: name, Value: workflow.Word{Span: argument.Span}})
			pendingName = ""
		}
	}
	return flags
}

// FlagTable classifies the flags of a command line. Each list is separated by white space.
type FlagTable struct {
	// Known lists the flags that are inert or that the provider applies. Removing one of Restricting is a grant.
	Known, Restricting string
	// Effects lists the flags that have each effect. Any other flag is an ordinary grant.
	Effects map[model.Effect]string
}

func (t FlagTable) getEffect(name string) model.Effect {
	for effect, names := range t.Effects {
		if shell.ContainsWord(names, name) {
			return effect
		}
	}
	return model.EffectOrdinary
}

// AddVersionOption adds an option to job if the input name installs something other than a published release.
func AddVersionOption(job *workflow.Job, name string, version workflow.Word) {
	if !workflow.HasUnknownPart(version.Text) && !getReleaseExpression().MatchString(version.Text) {
		job.AddOption(name, version, model.EffectRunsAutomatically)
	}
}

var getReleaseExpression = lazy.Regexp(`^(|latest|preview|nightly|alpha|beta|[v^~]?\d+\.[\w.+-]+)$`)

// AddFlagOptions adds an option to job for each flag that table does not list as known, and for each operand that can
// expand to flags.
func AddFlagOptions(job *workflow.Job, flags []Flag, table FlagTable) {
	for _, flag := range flags {
		switch {
		case flag.Name == "" && flag.Value.MaySplit:
			job.AddOption("arguments", flag.Value, model.EffectUnreadable)
		case flag.Name == "" || shell.ContainsWord(table.Known, flag.Name):
		case shell.ContainsWord(table.Restricting, flag.Name):
			job.AddRestriction(flag.Name, flag.Value)
		default:
			job.AddOption(flag.Name, flag.Value, table.getEffect(flag.Name))
		}
	}
}
