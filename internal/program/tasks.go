package program

import (
	"path"
	"strings"

	"agentgate/internal/shell"
	"agentgate/internal/source"
)

// runTaskfile follows the tasks of https://taskfile.dev.
func (w *walker) runTaskfile(args []string) {
	if dir := shell.FindOptionValue(args, "-d --dir"); dir != "" {
		w.changeDir(dir)
	}
	file, found := w.readPath(
		w.findNearestFile(w.dir(), "Taskfile.yml", "Taskfile.yaml", "taskfile.yml", "taskfile.yaml"),
	)
	if !found {
		return
	}
	config, _ := source.ParseYAML(file.Source)
	w.steps += len(file.Source.Text) / 100
	inner := w.enterFile(file.Path)
	inner.pushDir(path.Dir(file.Path))
	names := shell.SkipOptions(args, "-d --dir")
	if len(names) == 0 {
		names = []string{"default"}
	}
	if config.Get("tasks").Get(names[0]) == nil {
		inner.runWord(ToAbsolutePath(file.Path), launchOptions{language: shell.LanguageOtherShell})
		return
	}
	for _, key := range []string{"vars", "env"} {
		inner.addValuePart(file, key, config.Get(key))
	}
	for _, name := range names {
		inner.runTaskfileValue(file, config.Get("tasks"), &source.Value{Kind: source.String, Text: name})
	}
}

// runTaskfileValue follows each text in a value: as another task if it names one, and else as a command.
func (w *walker) runTaskfileValue(file File, tasks, value *source.Value) {
	if task := tasks.Get(value.Str()); task != nil && w.markVisited("task", file.Path, value.Text) {
		w.addValuePart(file, "tasks."+value.Text, task)
		w.runTaskfileValue(file, tasks, task)
	} else if task == nil {
		w.newSubshell().runLine(value.Str())
	}
	for _, item := range value.Items {
		w.runTaskfileValue(file, tasks, item)
	}
	for _, field := range value.Fields {
		if shell.ContainsWord("cmd cmds deps task sh", field.Key) {
			w.runTaskfileValue(file, tasks, field.Value)
		}
	}
}

// runMise follows `mise run`, whose tasks are files in a directory or tables in its configuration.
func (w *walker) runMise(args []string) {
	words := shell.ListOperands(args)
	if len(words) < 2 || !shell.ContainsWord("run r", words[0]) {
		w.runOperands(args)
		return
	}
	for dir := range strings.FieldsSeq("mise-tasks .mise-tasks .mise/tasks mise/tasks") {
		for _, entry := range w.findFiles(dir + "/" + strings.ReplaceAll(words[1], ":", "/")) {
			w.runFile(entry, launchOptions{})
		}
	}
	w.runTOMLTask(words[1:], "mise.toml", ".mise.toml")
}

// runTOMLTask follows the task that the first word names: its table under `tasks`, or its line there.
func (w *walker) runTOMLTask(words []string, fileNames ...string) {
	file, found := w.readPath(w.findNearestFile(w.dir(), fileNames...))
	if !found || len(words) == 0 {
		return
	}
	var task strings.Builder
	table := ""
	for line := range strings.Lines(file.Source.Text) {
		if strings.HasPrefix(line, "[") {
			table = strings.ReplaceAll(strings.Trim(line, "[] \r\n"), `"`, "")
			continue
		}
		key, _, _ := strings.Cut(line, "=")
		_, name, _ := strings.Cut(table+"."+strings.Trim(key, ` "`), "tasks.")
		if name == words[0] || strings.HasPrefix(name, words[0]+".") {
			task.WriteString(line)
		}
	}
	if w.markVisited("task", file.Path, words[0]) {
		w.addPart(file, "tasks."+words[0], strings.TrimSpace(task.String()))
		w.enterFile(file.Path).runReferencedScripts(task.String())
	}
}

// runPreCommit follows the commands of the hooks in pre-commit's configuration.
func (w *walker) runPreCommit() {
	file, found := w.readPath(w.findNearestFile(w.dir(), ".pre-commit-config.yaml"))
	if !found {
		return
	}
	config, _ := source.ParseYAML(file.Source)
	w.steps += len(file.Source.Text) / 100
	for _, repo := range config.Get("repos").Elements() {
		if origin := repo.Get("repo").Str(); !shell.ContainsWord("local meta", origin) {
			// A bot updates the tags regularly, but a branch is code that its owner can replace.
			revision := repo.Get("rev").Str()
			if strings.ContainsAny(revision, "0123456789") {
				revision = ""
			}
			text := strings.TrimSpace(origin + " " + revision)
			w.addDeclaration(declaration{file: file, part: origin, origin: text}, text)
		}
		for _, hook := range repo.Get("hooks").Elements() {
			if entry := hook.Get("entry"); entry != nil {
				w.runTask(file, hook.Get("id").Str(), entry, nil)
			}
		}
	}
}
