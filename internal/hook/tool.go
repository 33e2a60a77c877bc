package hook

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"steersman/internal/guard"
)

// arguments is a tool's input, under the names that the clients give its fields.
type arguments struct {
	Command    command `json:"command"`
	Cmd        command `json:"cmd"`
	Dir        string  `json:"dir_path"`
	Workdir    string  `json:"workdir"`
	WorkingDir string  `json:"working_directory"`
	Cwd        string  `json:"cwd"`

	File     string   `json:"file_path"`
	Camel    string   `json:"filePath"`
	Path     string   `json:"path"`
	Notebook string   `json:"notebook_path"`
	Target   string   `json:"target_file"`
	Content  *string  `json:"content"`
	Contents *string  `json:"contents"`
	FileText *string  `json:"file_text"`
	Patch    string   `json:"input"`
	Edits    []change `json:"edits"`
	change

	ID     string `json:"id"`     // of a task or a loop
	Action string `json:"action"` // of steer's tool for loops

	set    bool
	digest string // of them all
}

type change struct {
	Old      string `json:"old_string"`
	New      string `json:"new_string"`
	ShortOld string `json:"old_str"`
	ShortNew string `json:"new_str"`
}

// UnmarshalJSON also takes an object that comes as a string, and a bare patch.
// Tools are free in what they take, so nothing is an error.
func (a *arguments) UnmarshalJSON(data []byte) error {
	type plain arguments
	var inner string
	if len(data) > 0 && data[0] == '"' && json.Unmarshal(data, &inner) == nil {
		data, a.Patch = []byte(inner), inner
	}
	_ = json.Unmarshal(data, (*plain)(a))
	a.set, a.digest = true, short(string(data))
	return nil
}

func (a *arguments) given() *arguments {
	if !a.set {
		return nil
	}
	return a
}

// command is a shell's script, which some tools take as a list of words.
type command string

func (c *command) UnmarshalJSON(data []byte) error {
	var words []string
	if json.Unmarshal(data, (*string)(c)) != nil && json.Unmarshal(data, &words) == nil {
		for i, word := range words {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		*c = command(strings.Join(words, " "))
	}
	return nil
}

// call says what a tool would do. It goes by the words in the tool's name, which
// also covers the file tools of MCP servers.
func (a *arguments) call(tool string) guard.Call {
	tool = strings.ToLower(tool[strings.LastIndex(tool, "__")+1:])
	is := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(tool, word) })
	}
	script, file := string(cmp.Or(a.Command, a.Cmd)), cmp.Or(a.File, a.Camel, a.Notebook, a.Target, a.Path)
	switch patch := cmp.Or(a.Patch, script); {
	case is("patch", "edit") && strings.Contains(patch, guard.PatchStart):
		return guard.Patch(patch)
	case is("bash", "shell", "terminal", "exec_command", "monitor"):
		return guard.Call{Command: script}
	case file == "" || is("memory"): // a memory's path is no file's
		return guard.Call{}
	case is("delete", "remove"):
		return guard.Call{Deletes: []string{file}}
	case !is("write", "edit", "replace", "create") || script == "view":
		return guard.Call{Reads: []string{file}}
	}
	w := guard.Write{Path: file}
	if whole := cmp.Or(a.Content, a.Contents, a.FileText); whole != nil {
		w.Edits = append(w.Edits, guard.Edit{New: *whole, Whole: true})
	}
	for _, c := range append(a.Edits, a.change) {
		w.Edits = append(w.Edits, guard.Edit{Old: c.Old + c.ShortOld, New: c.New + c.ShortNew})
	}
	return guard.Call{Writes: []guard.Write{w}}
}

// steerTool returns the command that a tool of steer's MCP server stands for, or nil.
func steerTool(tool string, a *arguments) []string {
	_, name, ok := strings.Cut(strings.ToLower(tool), "steer")
	if !ok {
		return nil
	}
	words := strings.FieldsFunc(name, func(r rune) bool { return r < 'a' || r > 'z' })
	if slices.Equal(words, []string{"loop"}) {
		words = append(words, cmp.Or(map[string]string{"up": "move", "down": "move", "handback": "close"}[a.Action], a.Action))
	}
	return append(words, a.ID)
}
