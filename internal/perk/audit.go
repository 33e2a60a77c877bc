package perk

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"steersman/internal/fault"
)

// dependency is a package at one version, named as the OSV database names it.
type dependency struct {
	File       string   `json:"file"`
	Ecosystem  string   `json:"ecosystem"`
	Name       string   `json:"name"`
	Version    string   `json:"version"` // "" if the file pins none
	Advisories []string `json:"advisories,omitempty"`
}

// pinned reads a lock file. It returns false for any other.
func pinned(name string) (ecosystem string, read func(content string) ([][2]string, error), ok bool) {
	switch {
	case name == "go.mod":
		return "Go", goModules, true
	case name == "package-lock.json" || name == "npm-shrinkwrap.json":
		return "npm", npmPackages, true
	case name == "Cargo.lock":
		return "crates.io", pairs(`(?m)^\[\[package\]\]\s+name = "(.+)"\s+version = "(.+)"\s+source = "registry`), true
	case name == "poetry.lock" || name == "uv.lock":
		return "PyPI", pairs(`(?m)^\[\[package\]\]\s+name = "(.+)"\s+version = "(.+)"`), true
	case strings.HasPrefix(name, "requirements") && strings.HasSuffix(name, ".txt"):
		return "PyPI", pairs(`(?m)^[ \t]*(\w[\w.-]*)(?:\[.*?\])?(?:[ \t]*===?[ \t]*([\w.!+-]+)(?:[ \t\r;\\]|$))?`), true
	}
	return "", nil, false
}

// unread lists the files of dependencies that pinned does not know.
var unread = []string{"yarn.lock", "pnpm-lock.yaml", "bun.lock", "Pipfile.lock", "Gemfile.lock", "composer.lock", "pom.xml", "gradle.lockfile", "packages.lock.json"}

func pairs(pattern string) func(string) ([][2]string, error) {
	return func(content string) (found [][2]string, _ error) {
		for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(content, -1) {
			found = append(found, [2]string{m[1], m[2]})
		}
		return found, nil
	}
}

func goModules(content string) (found [][2]string, _ error) {
	file, err := modfile.Parse("go.mod", []byte(content), nil)
	if err != nil {
		return nil, err
	}
	for _, r := range file.Require {
		module := r.Mod
		for _, swap := range file.Replace {
			if swap.Old.Path == r.Mod.Path && cmp.Or(swap.Old.Version, r.Mod.Version) == r.Mod.Version {
				module = swap.New
			}
		}
		if module.Version != "" { // a folder has none
			found = append(found, [2]string{module.Path, strings.TrimPrefix(module.Version, "v")})
		}
	}
	return found, nil
}

func npmPackages(content string) (found [][2]string, _ error) {
	var lock struct {
		Packages map[string]struct{ Name, Version string }
	}
	if err := json.Unmarshal([]byte(content), &lock); err != nil || lock.Packages == nil {
		return nil, cmp.Or(err, fmt.Errorf("it is from before npm 7; `npm install --package-lock-only` renews it"))
	}
	for path, p := range lock.Packages {
		if at := strings.LastIndex(path, "node_modules/"); at >= 0 && p.Version != "" {
			found = append(found, [2]string{cmp.Or(p.Name, path[at+len("node_modules/"):]), p.Version})
		}
	}
	slices.SortFunc(found, func(a, b [2]string) int { return slices.Compare(a[:], b[:]) })
	return slices.Compact(found), nil
}

func audit(ctx context.Context, c *Call) error {
	dir, unchecked := c.Values["PROJECT_DIR"], []string{}
	var all []dependency
	err := c.walk(ctx, dir, func(path string, d fs.DirEntry) error {
		if d.IsDir() && path != dir && (slices.Contains(foreign, d.Name()) || d.Name() == "vendor" || d.Name() == "testdata") {
			return filepath.SkipDir
		}
		file, _ := filepath.Rel(dir, path) // both are absolute
		if slices.Contains(unread, d.Name()) {
			unchecked = append(unchecked, file)
		}
		ecosystem, read, ok := pinned(d.Name())
		if !ok || !d.Type().IsRegular() {
			return nil
		}
		content, err := readText(path)
		if err != nil {
			return err
		}
		found, err := read(content)
		if err != nil {
			return fault.Input("%s: %w", file, err)
		}
		for _, p := range found {
			if p[1] == "" {
				unchecked = append(unchecked, file+": "+p[0]+" is not pinned")
			} else {
				all = append(all, dependency{File: file, Ecosystem: ecosystem, Name: p[0], Version: p[1]})
			}
		}
		return nil
	})
	for batch := range slices.Chunk(all, 1000) { // the most that the service takes
		if err == nil {
			err = ask(ctx, c.Values["OSV_URL"], batch)
		}
	}
	if err != nil {
		return err
	}
	c.Report["checked"], c.Report["unchecked"] = len(all), unchecked
	if len(all) == 0 {
		return c.Save(fault.Refuse("found no pinned dependency that this perk can read"))
	}
	vulnerable := slices.DeleteFunc(all, func(d dependency) bool { return d.Advisories == nil })
	if err = c.list("vulnerable", vulnerable, len(vulnerable), "vulnerable package"); err == nil && len(unchecked) > 0 {
		err = fault.Refuse("some dependencies could not be checked")
	}
	return c.Save(err)
}

// ask fills in the advisories of a batch.
func ask(ctx context.Context, base string, batch []dependency) error {
	var queries []any
	for _, d := range batch {
		queries = append(queries, map[string]any{"package": map[string]string{"name": d.Name, "ecosystem": d.Ecosystem}, "version": d.Version})
	}
	body, _ := json.Marshal(map[string]any{"queries": queries}) // it is all strings
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(base, "/")+"/v1/querybatch", bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := fetch(request)
	if err != nil {
		return fmt.Errorf("asking for advisories: %w", err)
	}
	defer response.Body.Close()
	var reply struct {
		Results []struct{ Vulns []struct{ ID string } }
	}
	if json.NewDecoder(io.LimitReader(response.Body, maxText)).Decode(&reply) != nil || len(reply.Results) != len(batch) {
		return fmt.Errorf("the advisory service answered %s, without a result for each package", response.Status)
	}
	for i, result := range reply.Results {
		for _, v := range result.Vulns {
			batch[i].Advisories = append(batch[i].Advisories, v.ID)
		}
	}
	return nil
}
