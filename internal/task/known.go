package task

// Known returns the tasks, in no order, as the latest walk found them. It walks
// only if there has been none.
func (f *Folder) Known() ([]Summary, error) {
	c := f.latest.Load()
	if c == nil {
		tasks, _, err := f.List()
		return tasks, err
	}
	tasks := make([]Summary, 0, len(c.files))
	for i := range c.files {
		if e := &c.files[i]; e.trouble == "" && e.ID != "" && (len(c.clashes) == 0 || c.clashes[e.key()] == nil) {
			tasks = append(tasks, e.Summary)
			tasks[len(tasks)-1].DependsOn = c.spell(e.DependsOn)
		}
	}
	return tasks, nil
}
