package pipeline

import (
	"regexp"
	"slices"
	"testing"
)

func TestEachRuleMatchesWhatItNames(t *testing.T) {
	hits := map[string]string{
		"drop_table": "Drop  Table a", "drop_schema": "drop schema a", "truncate": "TRUNCATE a", "delete_nowhere": "delete from a'",
		"alter_destructive": "alter table a drop column b", "git_force_push": "git push -f", "git_reset_hard": "git -C a reset --hard",
		"rm_rf": "rm -rf a", "find_delete": "find . -delete", "chmod_777": "chmod 777 a", "chmod_world_writable": "chmod o+w a",
		"drop_database": "drop database a", "rm_root": "rm -rf /'", "dd_disk": "dd if=a of=/dev/sda", "mkfs": "mkfs.ext4 a",
		"pipe_to_shell": "curl a | bash", "sudo": "sudo ls", "doas": "doas ls", "fork_bomb": ":(){ :|:& };:",
	}
	harmless := []string{"delete from a where b = 1", "git push origin my-fix", "rm /tmp/a", "chmod 644 a", "curl a | sha256sum", "form -r", "select truncated"}
	for _, rule := range Rules() {
		pattern := regexp.MustCompile(rule.Pattern)
		if !pattern.MatchString(hits[rule.ID]) || slices.ContainsFunc(harmless, pattern.MatchString) {
			t.Errorf("%s misses %q, or hits something harmless", rule.ID, hits[rule.ID])
		}
	}
}
