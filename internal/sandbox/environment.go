package sandbox

import (
	"maps"
	"os"
	"slices"
	"strings"
)

// passedOn are the variables that a confined command keeps. They choose a
// language, a terminal or a toolchain, and hold no secret.
var passedOn = []string{
	"PATH", "SHELL", "USER", "LOGNAME", "LANG", "LANGUAGE", "LC_*", "TZ", "CI",
	"TERM", "COLORTERM", "COLUMNS", "LINES", "NO_COLOR", "FORCE_COLOR",
	"CC", "CXX", "CGO_ENABLED", "GOFLAGS", "GOTOOLCHAIN", "GOEXPERIMENT", "GOPRIVATE", "GONOSUMDB", "GOSUMDB",
	"PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN", "DEVELOPER_DIR", "SDKROOT",
}

// mirrors are kept too, unless a password is written into them.
var mirrors = []string{"GOPROXY", "npm_config_registry", "NPM_CONFIG_REGISTRY", "PIP_INDEX_URL", "UV_DEFAULT_INDEX"}

// environment returns the command's variables; own are those that the sandbox sets.
func (c Command) environment(own map[string]string) []string {
	env := map[string]string{}
	pass := func(keep func(name, value string) bool) {
		for _, entry := range os.Environ() {
			if name, value, _ := strings.Cut(entry, "="); keep(name, value) && !matches(c.Unset, name) {
				env[name] = value
			}
		}
	}
	pass(func(name, value string) bool {
		return c.Unconfined || matches(passedOn, name) || matches(mirrors, name) && !strings.Contains(value, "@")
	})
	maps.Copy(env, own)
	pass(func(name, _ string) bool { return matches(c.Grants.Env, name) })
	for _, entry := range slices.Concat([]string{"PWD=" + c.Dir}, c.Grants.Env, c.Env) {
		if name, value, ok := strings.Cut(entry, "="); ok {
			env[name] = value
		}
	}
	list := make([]string, 0, len(env))
	for name, value := range env {
		list = append(list, name+"="+value)
	}
	slices.Sort(list)
	return list
}

func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, wild := strings.CutSuffix(pattern, "*")
		return pattern == name || wild && strings.HasPrefix(name, prefix)
	})
}

// Mask returns text without the values of the variables that g passes on, which
// may be secrets of no known shape. A value of under eight bytes stays.
func (g Grants) Mask(text string) string {
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); len(value) >= 8 && matches(g.Env, name) {
			text = strings.ReplaceAll(text, value, "$"+name)
		}
	}
	return text
}
