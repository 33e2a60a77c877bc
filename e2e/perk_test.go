package e2e

import (
	"archive/tar"
	"compress/gzip"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"steersman/internal/chip"
	"steersman/internal/perk/stand"
)

// cooperate runs a built-in perk as another client would: the plan's wrapper,
// with the values in the environment. Its outputs are in ../rec.
func (w *world) cooperate(skill, perk string, values ...string) result {
	w.t.Helper()
	_, p, problem := chip.Builtin().Resolve(skill, perk)
	if problem != nil {
		w.t.Fatal(problem)
	}
	space := chip.In(filepath.Dir(w.dir))
	must(w.t, os.RemoveAll(space.Record))
	must(w.t, os.RemoveAll(space.Snip))
	must(w.t, p.Stage(space))
	client := w.with(append(values, "SNIP="+space.Snip, "RECORD_STORE="+space.Record)...)
	r := client.run(client.command("bash", space.Script, "--all"))
	output, _ := os.ReadFile(filepath.Join(space.Record, p.Contract.Main())) // a refused perk may have none
	r.stdout += string(output)
	return r
}

// confine runs a perk through the governed path.
func (w *world) confine(skill, perk string, values ...string) result {
	w.t.Helper()
	return w.steer(append([]string{"run", skill, perk}, values...)...)
}

// stands starts a server, and returns the values that point a perk at it.
func stands(t *testing.T, kind string) (values []string, server *stand.Server) {
	t.Helper()
	server, err := stand.Start(t.Context(), kind)
	must(t, err)
	t.Cleanup(func() { must(t, server.Close()) })
	for key, value := range server.Values {
		values = append(values, key+"="+value)
	}
	return slices.Clip(values), server
}

func TestEveryPerkPassesItsSelfTest(t *testing.T) {
	t.Parallel()
	programs := map[string][]string{
		"general:codebaseqc": {"python3"}, "general:data": {"jq"}, "general:docker": {"docker"}, "general:pg_ops": {"psql", "initdb"},
		"general:py_qc": {"pytest", "flake8"}, "general:sqlite": {"sqlite3"}, "general:ssh": {"ssh"},
	}
	for _, id := range chip.Builtin().IDs() {
		if id == "cws:cws-fleet" { // only a node does its perks, and the fleet's tests start one
			continue
		}
		t.Run(chip.Name(id), func(t *testing.T) {
			t.Parallel()
			needs(t, programs[id]...)
			newWorld(t).steer("chip", "test", id, "--strict").exits(0).says("0 failed, 0 skipped")
		})
	}
}

func TestPostgresSelectCannotWriteAndMigrateIsWhole(t *testing.T) {
	t.Parallel()
	needs(t, "psql", "initdb")
	login, server := stands(t, "postgres")
	w := newWorld(t).with(login...)
	w.write("up.sql", "\ufeffcreate table pets (name text);\r\ninsert into pets values ('Rex');\r\nselect * into copies from pets -- the end")
	w.cooperate("pg_ops", "migrate", "MIGRATION=up.sql").exits(0)
	for _, broken := range []string{
		"insert into pets values ('Tom'); select 1/0;", "insert into pets values ('Tom'); commit; select 1;", "insert into pets values ('Tom');\n\\! touch ran\n",
	} {
		w.write("up.sql", broken)
		w.cooperate("pg_ops", "migrate", "MIGRATION=up.sql").exits(1).says("ERROR").neverSays("applied in")
	}
	for _, query := range []string{
		"delete from pets returning *", "with gone as (delete from pets returning *) select * from gone", "select * into more from pets",
		"select 1; commit; begin read write; delete from pets; commit", "drop table pets", "copy pets to stdout", `\! touch ran`,
		"select set_config('transaction_read_only', 'off', false)", "explain analyze delete from pets",
	} {
		w.cooperate("pg_ops", "select", "QUERY="+query).exits(1).says("ERROR")
	}
	w.lacks("ran")
	query := "QUERY=select string_agg(name, '+') as \"it's\" from pets"
	w.confine("pg_ops", "select", append(login, query)...).exits(0).says("it's\nRex\n")
	w.confine("pg_ops", "select", query, "PGHOST="+server.Dir, "PGUSER=tester", "PGDATABASE=postgres", "PGPASSWORD_FILE="+server.Values["PGPASSWORD_FILE"]).exits(0).says("Rex")
	must(t, os.Chmod(server.Values["PGPASSWORD_FILE"], 0o644))
	w.cooperate("pg_ops", "select", query).exits(2).says("PGPASSWORD_FILE", "chmod 600")
}

func TestSQLiteQueryCannotWriteAndExecIsWhole(t *testing.T) {
	t.Parallel()
	needs(t, "sqlite3")
	w := newWorld(t).with("DB_FILE=my pets?.db", "SQL_FILE=up.sql")
	w.write("up.sql", "PRAGMA journal_mode=wal;\nBEGIN;\ncreate table pets (name);\ninsert into pets values ('Rex');\nCOMMIT;\n")
	w.cooperate("sqlite", "exec").exits(0)
	for _, broken := range []string{"select * from absent;", "/* never closed", "\n.shell touch ran\n", "\n.quit\n"} {
		w.write("up.sql", "insert into pets values ('Tom');"+broken)
		w.cooperate("sqlite", "exec").exits(1)
	}
	w.write("up.sql", "begin; insert into pets values ('Tom');")
	w.cooperate("sqlite", "exec").exits(1)
	for _, query := range []string{"delete from pets", ".shell touch ran", "select writefile('ran', 'x')", "vacuum into 'ran'", "attach 'ran' as r"} {
		w.cooperate("sqlite", "query", "QUERY="+query).exits(1)
	}
	w.lacks("ran")

	// Rows that are only in the write-ahead log of a program that is still running count too.
	writer := w.command("sqlite3", "my pets?.db")
	stdin, err := writer.StdinPipe()
	must(t, err)
	stdout, err := writer.StdoutPipe()
	must(t, err)
	must(t, writer.Start())
	defer func() { _, _ = stdin.Close(), writer.Wait() }()
	_, err = io.WriteString(stdin, "insert into pets values ('Ada');\n.print done\n")
	must(t, err)
	_, err = stdout.Read(make([]byte, 4))
	must(t, err)
	w.confine("sqlite", "query", "DB_FILE=my pets?.db", "QUERY=select group_concat(name, '+') from pets").exits(0).says("Rex+Ada")
}

func TestSSHKnowsItsHostAndKeepsValuesData(t *testing.T) {
	t.Parallel()
	needs(t, "ssh")
	login, server := stands(t, "ssh")
	w := newWorld(t).with(login...)
	w.cooperate("ssh", "check").exits(0)
	w.cooperate("ssh", "check", "SSH_USER=other").exits(1).says(`"logged_in": false`)
	w.cooperate("ssh", "check", "SSH_HOST=-oProxyCommand=touch ran").exits(2).says("SSH_HOST")
	w.write(server.Values["KNOWN_HOSTS_FILE"], "")
	w.cooperate("ssh", "run", "COMMAND=true").exits(1).says("Host key verification failed").neverSays("asked to run")
}

func TestHTTPKeepsSecretsToTheNamedHost(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect to another host was followed") }))
	defer other.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if to := map[string]string{"/near": "/page", "/far": other.URL}[r.URL.Path]; to != "" {
			http.Redirect(w, r, to, http.StatusFound)
		} else if r.Header.Get("Authorization") != "Bearer planted" {
			http.Error(w, "who are you?", http.StatusUnauthorized)
		} else {
			_, _ = io.WriteString(w, "welcome")
		}
	}))
	defer server.Close()
	w := newWorld(t)
	must(t, os.WriteFile(w.path("headers"), []byte("Authorization: Bearer planted\r\n"), 0o600))
	w.confine("http", "get", "URL="+server.URL+"/near", "HEADER_FILE=headers").exits(0).says("welcome").neverSays("planted")
	w.cooperate("http", "get", "URL="+server.URL+"/far", "HEADER_FILE=headers").exits(1).says("redirects to " + other.URL)
	w.cooperate("http", "get", "URL="+server.URL).exits(1).says("401", "who are you?")
	w.cooperate("http", "get", "URL="+server.URL, "HEADER=Authorization: Bearer planted").exits(2).says("HEADER_FILE").neverSays("planted")
	w.cooperate("http", "get", "URL=file:///absent").exits(2)
	w.cooperate("http", "post", "URL="+server.URL, "BODY=@headers").exits(2).says("not JSON")
	w.cooperate("net", "healthcheck", "URL="+server.URL).exits(1).says(`"healthy": false`)

	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	w.cooperate("net", "healthcheck", "URL=http://"+silent.Addr().String(), "TIMEOUT=1").exits(1).says("deadline")
}

func TestGitPerksHeedTheUsersSettingsAndRunNoHook(t *testing.T) {
	t.Parallel()
	w := newRepo(t, map[string]string{"a.txt": "a\n"})
	w.write(filepath.Join(w.home, ".config/git/ignore"), ".env\n")
	must(t, os.WriteFile(w.path(".git/hooks/pre-commit"), []byte("#!/bin/sh\ntouch ran\n"), 0o755))
	w.git("worktree", "add", "-q", "../tree")
	tree := w.in("../tree")
	for _, w := range []*world{w, tree} {
		w.write(".env", "private\n")
		w.write("sub/b.txt", "b\n")
		w.confine("git_ops", "snapshot", "REPO_DIR=sub", "MESSAGE=$(touch ran) 'b'").exits(0)
		if got := w.git("show", "--name-only", "--format=%an: %s"); got != "Tester: $(touch ran) 'b'\n\nsub/b.txt" {
			t.Errorf("the commit is %q", got)
		}
		w.lacks("ran")
	}
	w.cooperate("git_ops", "snapshot", "REPO_DIR=.", "MESSAGE=again").exits(0).says(`"committed": false`)
	w.confine("release", "tag", "REPO_DIR=.", "VERSION=v1").exits(0)
	tagged := w.git("rev-parse", "v1")
	tree.cooperate("release", "tag", "REPO_DIR=.", "VERSION=v1").exits(1).says("already exists")
	w.cooperate("release", "tag", "REPO_DIR=.", "VERSION=--force").exits(1)
	if w.git("rev-parse", "v1") != tagged || w.git("tag") != "v1" {
		t.Error("the tags changed")
	}
	w.confine("codebaseqc", "setup", "TARGET_DIR=.git/hooks").exits(2).says("only git or steer")
}

func TestFilePerks(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	token := "ghp_" + "Zq3Lr8Tn5Vw1Yb7Kd2Hf9Js4Mp6Xc0GaEuRi"
	w.write("-d/a b.txt", "first\r\ntoken "+token+"\r\n")
	w.write("outside.txt", "first outside\n")
	must(t, os.Symlink("../outside.txt", w.path("-d/link")))
	w.confine("search", "grep", "SEARCH_DIR=-d", "PATTERN=^first").exits(0).says("a b.txt:1:first\n").neverSays("outside")
	w.write("old/latin.txt", "caf\xe9 au lait\n")
	w.confine("search", "grep", "SEARCH_DIR=old", "PATTERN=lait").exits(0).says("latin.txt:1:caf\uFFFD au lait")
	w.confine("fs", "find_large", "SEARCH_DIR=/").exits(1).says("name a folder below it")
	for _, pattern := range []string{"(?i)FIRST$", "absent|first", "(absent)?f.rst"} {
		w.cooperate("search", "grep", "SEARCH_DIR=-d", "PATTERN="+pattern).exits(0).says(":1:first")
	}
	w.cooperate("search", "grep", "SEARCH_DIR=-d", "PATTERN=(").exits(2).says("PATTERN")
	w.cooperate("sec", "secrets", "SEARCH_DIR=-d").exits(1).says("github-token").neverSays(token[4:12])
	w.cooperate("fs", "find_large", "SEARCH_DIR=absent").exits(2).says("SEARCH_DIR")
	w.cooperate("fs", "find_large", "SEARCH_DIR=.", "MIN_SIZE=big").exits(2).says("MIN_SIZE")
	w.cooperate("py_qc", "test", "PROJECT_DIR=.", "PYTEST_ARGS=--basetemp=.").exits(2).says("PYTEST_ARGS")
	w.cooperate("py_qc", "test", "PROJECT_DIR=.", "TEST_DIR=../home").exits(2).says("TEST_DIR")
	w.cooperate("sec", "audit", "PROJECT_DIR=.", "OSV_URL=http://127.0.0.1:1").exits(1).says("no pinned dependency")

	w.cooperate("fs", "archive", "SOURCE_DIR=-d").exits(0)
	unzipped, err := gzip.NewReader(strings.NewReader(w.read("../rec/archive.tar.gz")))
	must(t, err)
	var names []string
	files := tar.NewReader(unzipped)
	for header, err := files.Next(); err == nil; header, err = files.Next() {
		names = append(names, header.Name+header.Linkname)
	}
	if got := strings.Join(names, "|"); got != "-d/|-d/a b.txt|-d/link../outside.txt" {
		t.Errorf("the archive holds %s", got)
	}

	for _, saved := range []string{
		"name,city\nRex,\"Köln, DE\"\n", "\ufeffname;city\r\nRex;Köln, DE\r\n;\r\n", "Pets of 2024\n\nname\tcity\nRex\tKöln, DE",
		"sep=|\nname|city|\nRex|Köln, DE|\n", "name, city\nRex, \"Köln, DE\"\n",
	} {
		w.write("a.csv", saved)
		w.cooperate("data", "csv2json", "CSV_FILE=a.csv").exits(0).says("[\n  {\"name\": \"Rex\", \"city\": \"Köln, DE\"}\n]")
	}
	for saved, cause := range map[string]string{"a,a\n1,2\n": "twice", "a,b\n1,2\n1,2,3\n": "line 3", "a,b;c\n1,2;3\n": "DELIMITER", "a,b\nK\xf6ln,1\n": "UTF-8"} {
		w.write("a.csv", saved)
		w.cooperate("data", "csv2json", "CSV_FILE=a.csv").exits(2).says(cause)
	}
}

func TestCheckPerkLeavesTheRepositoryAlone(t *testing.T) {
	t.Parallel()
	w := newProject(t, 0)
	w.write("README.md", "# Changed\n")
	w.confine("codebaseqc", "check", "PROJECT_DIR=tests").exits(0).says(`"result": "pass"`)
	w.write("list.txt", "")
	w.confine("codebaseqc", "check", "PROJECT_DIR=.").exits(1).says(`"result": "fail"`, `"failed": 1`)
	w.lacks(".git/steer/objects")
}

func TestGitPerksRefuseAPlantedRepository(t *testing.T) {
	t.Parallel()
	w := newRepo(t, map[string]string{"a.txt": "a\n"})
	head := w.git("rev-parse", "HEAD")
	snapshot := func(dir string) result { return w.confine("git_ops", "snapshot", "REPO_DIR="+dir, "MESSAGE=m") }
	for name, content := range map[string]string{
		"HEAD": "ref: refs/heads/main\n", "objects/x": "", "refs/x": "",
		"config":  "[filter \"x\"]\nclean = \"touch ../.git/hooks/planted; cat\"\n",
		"up/.git": "gitdir: ..\n", "up/.gitattributes": "* filter=x\n",
		"twin/.git":      "gitdir: ../.git\n",
		"tree/.git/HEAD": w.git("rev-parse", "HEAD") + "\n", "tree/.git/commondir": "../../.git\n", "tree/.git/gitdir": ".\n",
	} {
		w.write(name, content)
	}
	for _, dir := range []string{"up", "twin", "tree"} {
		snapshot(dir).exits(2).says("belongs to another checkout")
	}
	w.lacks(".git/hooks/planted")
	if w.git("rev-parse", "HEAD") != head {
		t.Error("the branch moved")
	}

	w.git("init", "-q", "inner")
	w.write("inner/b.txt", "b\n")
	snapshot("inner").exits(0)
	w.write("steer.yaml", "")
	snapshot("inner").exits(2).says("inside a governed project")
	w.git("worktree", "add", "-q", "nested")
	snapshot("nested").exits(0)
	w.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "./inner", "module")
	w.write("module/c.txt", "c\n")
	snapshot("module").exits(0).says(`"committed": true`)
}
