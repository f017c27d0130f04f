package vscode

import (
	"cmp"
	"slices"
	"strings"

	"agentgate/internal/compare"
	"agentgate/internal/model"
	"agentgate/internal/provider/base"
	"agentgate/internal/source"
	"agentgate/internal/xslices"
)

// taskKeyword is in every file that has an automatic task.
const taskKeyword = "runon"

// listAutomaticTasks returns the commands of the tasks that start by themselves, and of their dependencies.
func listAutomaticTasks(root *source.Value) []compare.Program {
	tasks := root.Get("tasks").Elements()
	for _, platform := range platforms {
		tasks = slices.Concat(tasks, root.Get(platform).Get("tasks").Elements())
	}
	tasksByLabel := map[string][]*source.Value{}
	var queue []*source.Value
	events := map[*source.Value]string{}
	for _, task := range tasks {
		tasksByLabel[getLabel(task)] = append(tasksByLabel[getLabel(task)], task)
		if event := task.Get("runOptions").Get("runOn").Str(); event != "" && !strings.EqualFold(event, "default") {
			queue = append(queue, task)
			events[task] = event
		}
	}

	var programs []compare.Program
	for i := 0; i < len(queue); i++ {
		task := queue[i]
		programs = append(programs, listCommands(root, task, events[task])...)
		dependsOn := task.Get("dependsOn")
		for _, reference := range append([]*source.Value{dependsOn}, dependsOn.Elements()...) {
			label := cmp.Or(reference.Str(), getLabel(reference))
			if label == "" {
				continue
			}
			for _, dependency := range tasksByLabel[label] {
				if events[dependency] == "" {
					queue = append(queue, dependency)
					events[dependency] = events[task]
				}
			}
			// The npm extension defines a task for each script.
			if script, isScript := strings.CutPrefix(label, "npm: "); isScript && tasksByLabel[label] == nil {
				command := &source.Value{Kind: source.String, Text: "npm run " + script, Span: reference.Span}
				programs = append(programs, base.NewProgram(model.ProgramHook, events[task], command))
			}
			tasksByLabel[label] = []*source.Value{}
		}
	}
	return programs
}

var platforms = [...]string{"linux", "osx", "windows"}

func getLabel(task *source.Value) string {
	label := cmp.Or(task.Get("label"), task.Get("taskName")).Str()
	if script := task.Get("script").Str(); label == "" && script != "" {
		return "npm: " + script
	}
	return label
}

// listCommands returns the distinct commands of a task on all platforms. The file's root supplies defaults.
func listCommands(root, task *source.Value, event string) []compare.Program {
	var programs []compare.Program
	for _, platform := range platforms {
		get := func(key string) *source.Value {
			return source.Merge(root.Get(key), root.Get(platform).Get(key), task.Get(key), task.Get(platform).Get(key))
		}
		command := formatCommand(get)
		if command == nil {
			continue
		}
		config := &source.Value{
			Kind:   source.Map,
			Span:   task.Span,
			Fields: []source.Field{{Key: "command", Value: command}},
		}
		program := base.NewProgram(model.ProgramHook, event, source.Merge(
			base.RenameKeys(cmp.Or(get("options"), config), map[string]string{"args": ""}), config))
		if !slices.ContainsFunc(programs, func(other compare.Program) bool { return other.Key() == program.Key() }) {
			programs = append(programs, program)
		}
	}
	return programs
}

// formatCommand returns the command line of a task, whose fields get returns, or nil if it only has dependencies.
func formatCommand(get func(key string) *source.Value) *source.Value {
	taskType, command := get("type"), get("command")
	var words []string
	switch {
	case taskType.Str() == "npm":
		command = cmp.Or(get("script"), taskType)
		words = []string{"npm", "run", command.Text}
		if directory := get("path").Str(); directory != "" {
			words = slices.Insert(words, 0, "cd", directory, "&&")
		}
	case command != nil:
		words = listWords(command)
	case taskType != nil && taskType.Text != "shell" && taskType.Text != "process": // an extension defines the type
		command = taskType
		words = slices.Concat([]string{taskType.Text}, listWords(get("task")), listWords(get("tsconfig")))
	default:
		return nil
	}
	line := strings.Join(append(words, listWords(get("args"))...), " ")
	return &source.Value{Kind: source.String, Text: line, Span: command.Span}
}

// listWords returns the texts of a command or of its arguments: a text, a list, or a map with the key value.
func listWords(value *source.Value) []string {
	switch {
	case value == nil:
		return nil
	case value.Is(source.Map):
		return listWords(value.Get("value"))
	case value.Is(source.List):
		return xslices.FlatMap(value.Items, listWords)
	}
	return []string{value.Text}
}
