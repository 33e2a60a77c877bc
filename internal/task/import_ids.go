package task

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"steersman/internal/fault"
)

// name gives each new task its id and path. An item keeps its number if that is
// free. The clone's counters do not advance, so that an import which is undone
// and done again gives the same ids.
func (f *Folder) name(root *os.Root, c *catalog, in Import, paths []string, arrivals []*arrival) error {
	fresh := slices.DeleteFunc(slices.Clone(arrivals), func(a *arrival) bool { return a.was != nil })
	if len(fresh) == 0 {
		return nil
	}
	dir, _, folderForm := c.nameLike(in.Module)
	if info, err := root.Lstat(dir); err == nil && !info.IsDir() {
		return fault.Input("%s is a file or a link, so it cannot hold a module's tasks", dir)
	}
	m, taken := f.minter(root, c, in.Siblings), map[key]bool{}
	take := func(k key) { taken[k], m.highest[k.prefix] = true, max(m.highest[k.prefix], k.number) }
	rows, _ := rowOrder(root)
	for _, k := range slices.AppendSeq(rows, maps.Keys(c.first)) {
		take(k)
	}
	for _, p := range paths {
		k, _ := keyOf(namedID(p))
		take(k)
	}
	for _, id := range in.Reserved {
		k, _ := keyOf(id)
		take(k)
	}
	give := func(a *arrival, k key) {
		take(k)
		a.ID = fmt.Sprintf("%s-%03d", k.prefix, k.number)
		a.Path = dir + "/" + a.ID + slugFor(a.item.Title) + map[bool]string{false: ".md", true: "/" + specName}[folderForm]
	}

	// Up to here, a number may be in use where this checkout cannot see it.
	elsewhere := &minter{counters: m.counters, highest: map[string]int{}}
	for _, sibling := range in.Siblings {
		_ = Open(sibling, "").within(func(other *os.Root) error { highest(other, elsewhere.highest); return nil }) // it may have been deleted
	}
	const longest = 1e8 // leaves room below the nine digits of an id
	firstFree := map[string]int{}
	var late []*arrival
	for _, a := range fresh {
		k := key{seriesPrefix(a.item.Series), a.item.Number}
		if firstFree[k.prefix] == 0 {
			if _, err := elsewhere.next(k.prefix, false); err != nil {
				return err
			}
			firstFree[k.prefix] = elsewhere.highest[k.prefix]
		}
		if k.number >= firstFree[k.prefix] && k.number < longest && !taken[k] {
			give(a, k)
		} else {
			late = append(late, a)
		}
	}
	slices.SortStableFunc(late, func(a, b *arrival) int { return cmp.Compare(a.item.Number, b.item.Number) })
	for _, a := range late {
		prefix := seriesPrefix(a.item.Series)
		give(a, key{prefix, max(m.highest[prefix]+1, firstFree[prefix])})
	}
	return nil
}

// seriesPrefix makes the start of an id from a tracker's own.
func seriesPrefix(series string) string {
	prefix := "TASK"
	for i, word := range words(fmt.Sprintf("%.40s", series)) {
		if strings.Trim(word, "0123456789") == "" {
			word = "M" + word // a number there would end the id
		}
		if i > 0 || word != "task" {
			prefix += "-" + strings.ToUpper(word)
		}
	}
	return prefix
}
