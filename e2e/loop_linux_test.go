package e2e

import (
	"os"
	"testing"
)

func TestAScopeHoldsWhereNamespacesAreForbidden(t *testing.T) {
	w := family(t)
	w.confining("full")
	w.spawn("a", "--scope", "notes.txt").exits(0)
	self, err := os.Executable()
	must(t, err)
	cmd := w.command(self, "forbid", "namespaces", "steer", "loop", "work", "a", "--", "sh", "-c", `echo "level: $STEER_SANDBOX"
		for try in 'echo 3 >b/n' 'echo >new' 'mkdir newer' ': >check.sh' 'rm check.sh' 'mv check.sh a/' 'chmod +x check.sh' 'touch b/n' 'ln -s a link' \
			'ln b/n a/hard && echo 3 >a/hard' 'ln -s ../b/n a/soft && echo 3 >a/soft' 'echo >.kybernetes/count/control.md' 'git add a'; do
			sh -c "$try" 2>/dev/null && echo "escaped by $try"
		done
		rm -f a/soft a/hard; echo 3 >a/n; echo done >notes.txt; steer loop report --summary counted`)
	cmd.Args[0] = "actor"
	w.run(cmd).exits(0).says("level: landlock", "taken as done").neverSays("escaped by")
	w.holds("b/n", "0")
	w.holds("notes.txt", "done")
}
