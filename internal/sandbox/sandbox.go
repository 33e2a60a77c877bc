// Package sandbox is the one way to run anything that an agent wrote or chose.
//
// A confined command sees the system's programs, installed toolchains and what
// its Command names, and nothing else: not the user's home, variables, other
// processes or network. Confined or not, no process that it starts outlives
// Run, even if the caller is killed.
//
// docs/sandbox.md says what each Level cannot enforce.
package sandbox

import (
	"io"
	"time"

	"steersman/internal/git"
)

// Level names the protection that really held for a run.
type Level string

// The levels, strongest first.
const (
	// Full is Landlock and seccomp inside namespaces of the command's own.
	Full Level = "full"
	// Landlock is Landlock and seccomp alone, where namespaces are forbidden.
	Landlock Level = "landlock"
	// Seatbelt is the sandbox of macOS.
	Seatbelt Level = "seatbelt"
	// Unconfined is no protection at all.
	Unconfined Level = "unconfined"
)

// Command is a process to run, and what it may touch. Paths are absolute.
type Command struct {
	Args           []string
	Dir            string
	Env            []string  // NAME=value; overrides what is passed on and what the sandbox sets
	Unset          []string  // variables not to pass on; a name may end in *
	Stdin          io.Reader // nil for none
	Stdout, Stderr io.Writer // nil to discard; if they are equal, output keeps its order
	Timeout        time.Duration
	Unconfined     bool // pass the whole environment on; of the rest, only loans and Grants' variables and limits apply

	// Grants is what the policy adds. The shorter of its time limit and
	// Timeout applies; with neither, there is none.
	Grants Grants
	// Customs, if set, may hold back what is sent to granted hosts.
	Customs *Customs
	// Checkout is the top of the tree that the command may write. It defaults
	// to Dir.
	Checkout string
	// Scope, if it is not empty, is all that may be written of Checkout. What is guarded, or behind a link, stays closed.
	Scope []string
	// Repo is the user's repository, if Checkout is it or an export of it. Its
	// git directories become readable but not writable (for an export only the
	// objects, since the config may hold a token), its store and steer's private
	// files are hidden, and relative paths in Grants.Read are lent from it.
	Repo *git.Repo
	// Writable and Readable open more folders or files, even inside steer's own
	// folders. A Readable path inside a writable one stays read-only.
	Writable, Readable []string
	// OnLoan is a shipped agent's checkout, with no link in its path. It lies in
	// steer's own folder, and yet Grants may name what is in it.
	OnLoan string
	// Lent shows host paths, read-only, at places inside Checkout.
	Lent []Loan
	// Exact lists paths that the caller has judged with no link in them. One
	// that has come to lead elsewhere since is not opened.
	Exact []string
	// Hidden closes paths inside those that are open.
	Hidden []string
	// Cache is a folder, made if need be, in which build tools keep their
	// caches. Runs that share it can influence each other. If it is empty,
	// caches last for one run, as TMPDIR always does.
	Cache string
	// Home is a folder, made if need be, for the command's HOME. If it is
	// empty, the command gets an empty one that lasts for the run.
	Home string
	// Sockets are Unix sockets that the command may connect to, even inside
	// steer's own folders. They must be listening when Run is called.
	Sockets []string
	// Nesting lets the command build sandboxes of its own, as agent clients do.
	// Landlock's file rules would forbid their mounts, so at the level Full
	// mounts alone then guard the files. At other levels it changes nothing.
	Nesting bool
	// Mounts are made last, in order, over all else. Only the level Full can
	// make them; another says so in Result.Gaps.
	Mounts []Mount
}

// Mount shows the host's From at At, and covers whatever was at or below At.
// Nothing in From is guarded. A folder can cover only a folder.
type Mount struct {
	From, At string
	Writable bool
}

// Loan shows the host's file or folder From at the path At, which is inside
// the checkout or relative to it. Relative links in a lent folder, such as the
// workspace links of node_modules, resolve from At. A From that does not exist
// is skipped.
//
// Run leaves something at At: an empty mount point or, without namespaces, a
// copy of the file or a folder of links. So lend only into a disposable tree.
type Loan struct {
	From, At string
	// Scratch lets the command add entries to a lent folder, as Vite and Jest
	// do in node_modules. They never reach From.
	Scratch bool
}

// Limit names a limit as steer.yaml does.
type Limit string

// The limits that can end a command.
const (
	TimeLimit    Limit = "time"
	MemoryLimit  Limit = "memory"
	ProcessLimit Limit = "processes"
	OutputLimit  Limit = "output"
)

// Result says how a command ended.
type Result struct {
	Exit     int      `json:"exit"` // 128+N after signal N; never 0 after a limit
	TimedOut bool     `json:"timed_out"`
	Level    Level    `json:"level"`
	Gaps     []string `json:"gaps"`            // what this level could not enforce here
	Limit    Limit    `json:"limit,omitempty"` // the limit that ended it; Denials explains it too
	Denials  []Denial `json:"denials"`
}

// Denial is something that the command was refused. Hosts and limits are seen
// by the sandbox itself. Paths and services are picked from the error messages
// of a command that failed, so they explain a failure and prove nothing.
type Denial struct {
	Kind    string `json:"kind"`          // read, write, host, service, release or limit
	Target  string `json:"target"`        // the path, host, port or limit
	Message string `json:"message"`       // one line that names the target
	Fix     string `json:"fix,omitempty"` // the lines to add to steer.yaml; empty if it should stay closed
}

// Support is what confinement comes to on this machine.
type Support struct {
	Level Level    `json:"level"`
	Gaps  []string `json:"gaps"`
}
