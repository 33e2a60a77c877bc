package tracker

import (
	"cmp"
	"errors"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"steersman/internal/disk"
	"steersman/internal/fault"
	"steersman/internal/rubric"
	"steersman/internal/task"
	"steersman/internal/text"
)

// What both trackers may have to say.
const (
	unknownStatus   = "has a status that steer does not know, so it stays a draft"
	unknownPriority = "has a priority that steer does not know, so it gets none"
)

// Subtasks, whose ids have a dot, and the second holder of an id are numbered
// apart, so that they do not take the numbers of later tasks.
const (
	subSeries    = "-sub"
	repeatSeries = "-dup"
)

const rootConfig = "backlog.config.yml"

type backlogConfig struct {
	Directory     string   `yaml:"backlog_directory"`
	Statuses      []string `yaml:"statuses"`
	DefaultStatus string   `yaml:"default_status"`
}

func readConfig(file string) (c backlogConfig, err error) {
	data, err := readAtMost(file, task.MaxSize)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	if err == nil {
		err = text.YAML(quoteHandles(string(data)), &c)
	}
	if err != nil {
		return c, fault.Input("%s: %w", file, err)
	}
	return c, nil
}

// backlogsIn returns the backlog that dir is, or those that it holds.
func backlogsIn(dir string) (found []place, err error) {
	names := []string{"backlog", ".backlog"}
	c, err := readConfig(filepath.Join(dir, rootConfig))
	if err != nil {
		return nil, err
	}
	if c.Directory != "" && !filepath.IsLocal(c.Directory) {
		return nil, fault.Input("%s puts the backlog outside the project, in %s", rootConfig, c.Directory).Next("if that is meant, give that path")
	} else if c.Directory != "" {
		names = []string{c.Directory}
	}
	for _, name := range append(names, ".") {
		root := filepath.Join(dir, name)
		holds := slices.ContainsFunc(backlogFolders, func(folder string) bool { return disk.Exists(filepath.Join(root, folder)) })
		// A repository may have a tasks/ of some other kind.
		if !holds || name == "." && (len(found) > 0 || disk.Exists(filepath.Join(dir, ".git")) && !disk.Exists(filepath.Join(dir, "config.yml"))) {
			continue
		}
		config := filepath.Join(root, "config.yml")
		for _, top := range []string{filepath.Dir(root), dir} {
			if disk.Exists(filepath.Join(top, rootConfig)) {
				config = filepath.Join(top, rootConfig)
			}
		}
		found = append(found, place{Backlog, root, config})
	}
	return found, nil
}

// backlogFolders hold tasks. Where two share an id, the one in the earlier folder is meant by it.
var backlogFolders = []string{"tasks", "completed", "drafts", "archive/tasks", "archive/drafts"}

func (s *Source) readBacklog(configFile string) error {
	config, err := readConfig(configFile)
	if err != nil {
		return err
	}
	files := map[string][]string{}
	err = fs.WalkDir(os.DirFS(s.Path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		i := slices.IndexFunc(backlogFolders, func(folder string) bool { return strings.HasPrefix(name, folder+"/") })
		switch hidden := strings.HasPrefix(entry.Name(), "."); {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden, entry.IsDir(), name == "config.yml":
		case !entry.Type().IsRegular():
			s.Skip("a link or a special file", name)
		case i < 0 || !strings.EqualFold(path.Ext(name), ".md"):
			s.Skip(notATask, name)
		default:
			files[backlogFolders[i]] = append(files[backlogFolders[i]], name)
		}
		return nil
	})
	if err != nil {
		return err
	}
	named := map[*task.Foreign]relations{}
	for _, folder := range backlogFolders {
		for _, name := range files[folder] {
			item, rel, err := s.backlogTask(name, folder, config)
			if err != nil {
				s.fail(name, err)
			} else if item != nil {
				s.Items, named[item] = append(s.Items, item), rel
			}
		}
	}
	s.relate(named, s.backlogIndex())
	return nil
}

const notATask = "not a task, such as a document, a decision or a milestone"

var (
	backlogID = text.Pattern(`^(?:(.*?)-)?(\d+(?:\.\d+)*)$`)
	taskName  = text.Pattern(`^\pL[\pL\pN_-]*-\d+(?:\.\d+)*\b`)
	handles   = text.Pattern(`(?m)^(?i:(?:default_)?(?:assignee|reporter)):.*(?:\n[ \t]*- .*)*`)
	handle    = text.Pattern(`(?m)([:,\[-][ \t]*)(@[^,\]"\r\n]*[^,\]"\s])`)
)

// quoteHandles mends `assignee: @name`, which is not YAML but which Backlog.md reads.
func quoteHandles(front string) string {
	if !strings.Contains(front, "@") {
		return front
	}
	return handles().ReplaceAllStringFunc(front, func(field string) string { return handle().ReplaceAllString(field, `$1"$2"`) })
}

// splitID returns an id's prefix and its number, without letter case or leading zeros.
func splitID(id string) (prefix, number string) {
	m := backlogID().FindStringSubmatch(strings.ToLower(strings.TrimSpace(id)))
	if m == nil {
		return strings.ToLower(id), ""
	}
	parts := strings.Split(m[2], ".")
	for i, part := range parts {
		parts[i] = cmp.Or(strings.TrimLeft(part, "0"), "0")
	}
	return m[1], strings.Join(parts, ".")
}

// backlogIndex returns a function that finds the task which an id means.
func (s *Source) backlogIndex() func(string) *task.Foreign {
	type key struct{ prefix, number string }
	index := map[key]*task.Foreign{}
	for _, item := range s.Items {
		prefix, number := splitID(item.ID)
		if first := index[key{prefix, number}]; first == nil {
			index[key{prefix, number}] = item
		} else if item.Series, item.Number = prefix+repeatSeries, 0; item.Status != task.Closed {
			s.note("shares its id, and whatever depends on that id is taken to mean the other", "%s (with %s)", item.Where, first.Where)
		}
		if index[key{"", number}] == nil && prefix != "draft" && number != "" {
			index[key{"", number}] = item
		}
	}
	return func(id string) *task.Foreign {
		prefix, number := splitID(id)
		if found := index[key{prefix, number}]; found != nil || prefix != "task" {
			return found
		}
		return index[key{"", number}] // "task" is the prefix that a project has until it chooses one
	}
}

// backlogTask returns no item for a file that is somebody's notes.
func (s *Source) backlogTask(name, folder string, config backlogConfig) (item *task.Foreign, rel relations, err error) {
	data, err := readAtMost(filepath.Join(s.Path, name), task.MaxSize)
	if err != nil {
		return nil, rel, err
	}
	source, err := rubric.Text(data)
	if err != nil {
		return nil, rel, err
	}
	front, err := rubric.ParseFront(source)
	if err != nil {
		front, err = rubric.ParseFront(quoteHandles(source))
	}
	switch {
	case err != nil:
		return nil, rel, err
	case front.Text("id") == "" && !taskName().MatchString(path.Base(name)):
		s.Skip(notATask, name)
		return nil, rel, nil
	case front.Text("id") == "" || front.Text("title") == "":
		return nil, rel, errors.New("a task starts with a line of ---, then its id and title, then --- again")
	}
	item = &task.Foreign{
		ID: rubric.Fold(front.Text("id")), Title: rubric.Fold(front.Text("title")), Where: name,
		Created: front.Text("created_date"), Fields: map[string]any{},
	}
	if rel, err = backlogFields(item, front); err != nil {
		return nil, rel, err
	}
	series, number := splitID(item.ID)
	if item.Series = series; strings.Contains(number, ".") {
		item.Series += subSeries
	}
	item.Number, _ = strconv.Atoi(number) // a subtask has none
	if item.Rank, err = strconv.ParseFloat(front.Text("ordinal"), 64); err != nil {
		item.Rank = math.Inf(1)
	}
	if slices.Contains([]string{"chore", "refactor"}, strings.ToLower(front.Text("type"))) {
		item.Class = task.Improvement
	}
	if item.Priority = backlogPriority(front.Text("priority")); item.Priority == "" && front.Text("priority") != "" {
		s.note(unknownPriority, "%s (%s)", item.ID, front.Text("priority"))
	}
	s.backlogStatus(item, cmp.Or(front.Text("status"), config.DefaultStatus, "To Do"), folder, config.Statuses)
	lines := strings.SplitAfterN(source, "\n", front.Close+1)
	item.Body = backlogBody(strings.Join(lines[front.Close:], ""))
	return item, rel, nil
}
