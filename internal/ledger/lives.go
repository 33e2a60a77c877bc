package ledger

// Life is one memory from its first put on, through its moves and tombstones.
// A move onto a tombstone joins two lives. A purge ends one.
type Life struct {
	Steps []Step
}

// Step is a row of a life, and the path at which it left the memory.
type Step struct {
	Seq    uint64
	Path   string
	SHA256 string
}

// Lives follows the memories of a log, and so decides what a purge erases: each
// body of the purged life, unless Needs says that something else has it too.
// The zero value is an empty log.
type Lives struct {
	At     map[string]*Life // by path; live or deleted
	Purged []*Life
	uses   map[string]int
}

// Add takes in the next row.
func (l *Lives) Add(r Row) {
	if l.At == nil {
		l.At, l.uses = map[string]*Life{}, map[string]int{}
	}
	changes := r.Changes()
	last, life := changes[len(changes)-1], l.At[r.Path]
	if last.Effect == Untouched {
		if r.ContentSHA256 != "" && r.Op != "view" { // CyberOS's record of a read
			l.uses[r.ContentSHA256]++
		}
		return
	}
	if life == nil {
		life = new(Life)
	}
	if last.Path != r.Path {
		delete(l.At, r.Path)
		if buried := l.At[last.Path]; buried != nil {
			if len(buried.Steps) > len(life.Steps) {
				life, buried = buried, life
			}
			life.Steps = append(life.Steps, buried.Steps...)
		}
	}
	life.Steps, l.At[last.Path] = append(life.Steps, Step{r.Seq, last.Path, r.ContentSHA256}), life
	if l.uses[r.ContentSHA256]++; last.Effect == Purged {
		l.Purge(r.Path)
	}
}

// Purge ends the life at path, as a purge row would.
func (l *Lives) Purge(path string) {
	for _, step := range l.At[path].Steps {
		l.uses[step.SHA256]--
	}
	l.Purged = append(l.Purged, l.At[path])
	delete(l.At, path)
}

// Needs reports whether a body belongs to a memory that is not purged, or to a
// row that is no memory's.
func (l *Lives) Needs(sha256 string) bool { return l.uses[sha256] > 0 }
