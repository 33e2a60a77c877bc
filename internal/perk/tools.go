package perk

import "strings"

func underscored(name string) string { return strings.ReplaceAll(name, "-", "_") }

// tools lists the steps by the names that the drafts give them.
func tools() map[string]Tool {
	return map[string]Tool{
		"fs_archive": archive, "fs_find_large": findLarge,
		"sys_stat": stat,
	}
}
