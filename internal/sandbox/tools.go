package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"steersman/internal/disk"
)

// places are the command's own folders, and its proxy's port, as it sees them.
type places struct {
	temp, tmp, home, cache string
	proxyPort              int
}

// tools is what lets the user's toolchains work without the user's home.
type tools struct {
	env      map[string]string
	readable []string
}

// installed lists where toolchains live. Each is opened for reading and, since
// HOME changes, named in its variable. One with no default counts only if the
// variable is set.
var installed = [][2]string{
	{"RUSTUP_HOME", "~/.rustup"}, {"PYENV_ROOT", "~/.pyenv"}, {"RBENV_ROOT", "~/.rbenv"}, {"NODENV_ROOT", "~/.nodenv"},
	{"NVM_DIR", "~/.nvm"}, {"VOLTA_HOME", "~/.volta"}, {"FNM_DIR", "~/.local/share/fnm"}, {"PNPM_HOME", "~/.local/share/pnpm"},
	{"COREPACK_HOME", "~/.cache/node/corepack"}, {"PLAYWRIGHT_BROWSERS_PATH", "~/.cache/ms-playwright"},
	{"ASDF_DATA_DIR", "~/.asdf"}, {"MISE_DATA_DIR", "~/.local/share/mise"}, {"SDKMAN_DIR", "~/.sdkman"},
	{"UV_PYTHON_INSTALL_DIR", "~/.local/share/uv/python"}, {"UV_TOOL_DIR", "~/.local/share/uv/tools"},
	{"PIPX_HOME", "~/.local/share/pipx"}, {"POETRY_VIRTUALENVS_PATH", "~/.cache/pypoetry/virtualenvs"},
	{"GRADLE_RO_DEP_CACHE", "~/.gradle/caches"},
	{"GOROOT"}, {"JAVA_HOME"}, {"MAVEN_HOME"}, {"VIRTUAL_ENV"}, {"CONDA_PREFIX"},
	{"SSL_CERT_FILE"}, {"SSL_CERT_DIR"}, {"NODE_EXTRA_CA_CERTS"}, {"REQUESTS_CA_BUNDLE"}, {"CURL_CA_BUNDLE"},
	{"GIT_SSL_CAINFO"}, {"PIP_CERT"}, {"CARGO_HTTP_CAINFO"},
}

// cached lists the variables that name a tool's cache, with a folder for each.
var cached = [][2]string{
	{"XDG_CACHE_HOME", "xdg"}, {"GOCACHE", "go-build"}, {"GOPATH", "go"}, {"CARGO_HOME", "cargo"},
	{"npm_config_cache", "npm"}, {"YARN_GLOBAL_FOLDER", "yarn"},
	{"PIP_CACHE_DIR", "pip"}, {"UV_CACHE_DIR", "uv"}, {"GRADLE_USER_HOME", "gradle"},
}

func findTools(p places, hosts []hostRule) *tools {
	proxy := fmt.Sprintf("http://127.0.0.1:%d", p.proxyPort)
	t := &tools{env: map[string]string{"HOME": p.home, "TMPDIR": p.tmp, "npm_config_update_notifier": "false"}}
	for name, value := range map[string]string{"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "NO_PROXY": "localhost,127.0.0.1,::1,0.0.0.0"} {
		t.env[name], t.env[strings.ToLower(name)] = value, value
	}
	for _, c := range cached {
		t.env[c[0]] = filepath.Join(p.cache, c[1])
	}
	for _, tool := range installed {
		if path := cmp.Or(os.Getenv(tool[0]), expand(tool[1])); t.open(path) {
			t.env[tool[0]] = path
		}
	}
	t.open(expand("~/.local/pipx"))
	if t.open(expand("~/.local/lib")) {
		t.env["PYTHONUSERBASE"] = expand("~/.local")
	}
	t.goModules(len(hosts) > 0)
	t.crates(allows(hosts, presets()["crates"][0], 443))
	t.maven(p, allows(hosts, presets()["maven"][0], 443))
	return t
}

// open makes path readable, and reports whether there is such a path.
func (t *tools) open(path string) bool {
	if !filepath.IsAbs(path) || !disk.Exists(path) {
		return false
	}
	t.readable = append(t.readable, path)
	return true
}

// goModules uses the user's modules in place. Where more may be downloaded,
// which takes a writable cache, theirs serves as the first proxy instead.
func (t *tools) goModules(online bool) {
	gopath, _, _ := strings.Cut(cmp.Or(os.Getenv("GOPATH"), expand("~/go")), string(filepath.ListSeparator))
	modules := cmp.Or(os.Getenv("GOMODCACHE"), filepath.Join(gopath, "pkg", "mod"))
	have := t.open(modules)
	if have && !online {
		t.env["GOMODCACHE"] = modules
		return
	}
	t.env["GOFLAGS"] = strings.TrimSpace(os.Getenv("GOFLAGS") + " -modcacherw") // so that the cache can be deleted
	if rest := os.Getenv("GOPROXY"); have {
		if rest == "" || strings.Contains(rest, "@") {
			rest = "https://proxy.golang.org,direct"
		}
		t.env["GOPROXY"] = "file://" + filepath.Join(modules, "cache", "download") + "," + rest
	}
}

func (t *tools) crates(online bool) {
	cargo := cmp.Or(os.Getenv("CARGO_HOME"), expand("~/.cargo"))
	registry, checkouts := t.open(filepath.Join(cargo, "registry")), t.open(filepath.Join(cargo, "git"))
	if !online && (registry || checkouts) {
		t.env["CARGO_HOME"], t.env["CARGO_NET_OFFLINE"] = cargo, "true"
	}
}

// maven passes on as properties what Java does not read from the environment.
func (t *tools) maven(p places, online bool) {
	theirs, local := expand("~/.m2/repository"), filepath.Join(p.cache, "maven")
	options := []string{"-Duser.home=" + p.home, "-Daether.connector.http.useSystemProperties=true"}
	if have := t.open(theirs); have && online {
		options = append(options, "-Dmaven.repo.local.tail="+theirs)
	} else if have {
		local = theirs
	}
	for _, scheme := range []string{"http", "https"} {
		options = append(options, fmt.Sprintf("-D%s.proxyHost=127.0.0.1 -D%[1]s.proxyPort=%d", scheme, p.proxyPort))
	}
	t.env["MAVEN_OPTS"] = strings.Join(append(options, "-Dmaven.repo.local="+local), " ")
	if p.tmp != "/tmp" {
		t.env["JAVA_TOOL_OPTIONS"] = "-XX:-UsePerfData -Djava.io.tmpdir=" + p.tmp
	}
}

// installation returns the folder to open for a folder on PATH: its parent, if
// that is plainly a toolchain and nothing else.
func installation(bin string) string {
	parent := filepath.Dir(bin)
	marks := []string{"pyvenv.cfg", "conda-meta", "go.env", "lib/node_modules", "lib/jvm.cfg", "lib/rustlib", "lib/pkgconfig", "bin/m2.conf"}
	switch filepath.Base(bin) {
	case "shims":
		marks = []string{"versions", "installs"}
	case ".bin":
		marks = []string{"../node_modules"}
	}
	if parent != expand("~/.local") && slices.ContainsFunc(marks, func(mark string) bool { return disk.Exists(filepath.Join(parent, mark)) }) {
		return parent
	}
	return bin
}

// expand replaces a leading ~ by the user's home. Without one, the path leads nowhere.
func expand(path string) string {
	if path != "~" && !strings.HasPrefix(path, "~/") {
		return path
	}
	dir, err := os.UserHomeDir()
	if err != nil {
		dir = os.DevNull
	}
	return filepath.Join(dir, path[1:])
}
