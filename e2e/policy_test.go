package e2e

import (
	"crypto/ed25519"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	sshagent "golang.org/x/crypto/ssh/agent"
)

// newKeyFile writes a test key, under a passphrase unless that is empty.
func (w *world) newKeyFile(name, phrase string) (path string, key ed25519.PrivateKey) {
	w.t.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	must(w.t, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	if phrase != "" {
		block, err = ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte(phrase))
	}
	must(w.t, err)
	path = filepath.Join(w.home, name)
	must(w.t, os.WriteFile(path, pem.EncodeToMemory(block), 0o600))
	return path, key
}

func TestKeysThatNeedNoHumanAreRefused(t *testing.T) {
	t.Parallel()
	w := newProject(t, 1)
	w.atTerminal([]string{"New passphrase", ""}, "approver", "add", "mai").exits(1).says("no passphrase")
	w.atTerminal([]string{"New passphrase", "one", "again", "two"}, "approver", "add", "mai").exits(2).says("differ")
	w.atTerminal(nil, "approver", "add", "../mai").exits(2)
	bare, _ := w.newKeyFile("bare", "")
	w.atTerminal(nil, "approver", "add", "mai", "--key", bare).exits(1).says("no passphrase")

	locked, key := w.newKeyFile("locked", passphrase)
	dir, err := os.MkdirTemp("", "agent") //nolint:usetesting // a socket's path must be short
	must(t, err)
	listener, err := net.Listen("unix", filepath.Join(dir, "socket"))
	must(t, err)
	t.Cleanup(func() { _, _ = listener.Close(), os.RemoveAll(dir) })
	keyring := sshagent.NewKeyring()
	must(t, keyring.Add(sshagent.AddedKey{PrivateKey: key}))
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { _ = sshagent.ServeAgent(keyring, conn) }()
		}
	}()
	withAgent := w.with("SSH_AUTH_SOCK=" + listener.Addr().String())
	withAgent.atTerminal(nil, "approver", "add", "mai", "--key", locked).exits(1).says("ssh-agent")
	w.lacks("steer.signed.json")

	w.sign("approver", "add", "mai", "--key", locked).exits(0)
	set := []string{"task", "set", taskID(1), "closed", "--reason", "not needed"}
	withAgent.atTerminal(nil, set...).exits(1).says("ssh-agent")
	block, err := ssh.MarshalPrivateKey(key, "")
	must(t, err)
	w.write(locked, string(pem.EncodeToMemory(block)))
	w.atTerminal(nil, set...).exits(1).says("no passphrase")
}

// elsewhere is the same checkout, used with other keys.
func (w *world) withOwnKeys() *world { return w.with("XDG_CONFIG_HOME=" + w.t.TempDir()) }

func TestTheAgentsOwnKey(t *testing.T) {
	t.Parallel()
	w := newGated(t, 1)
	w.workByHand(1)
	w.steer("task", "submit", taskID(1)).exits(3)
	bot := w.withOwnKeys()
	bot.atTerminal(enrols, "approver", "add", "bot").exits(3).says("an approver must sign")
	w.holds("steer.yaml", "name: bot")
	w.steer("status").says("unsigned change", "waits", "1 approver")
	w.steer("approver", "list").neverSays("bot")
	bot.atTerminal(nil, "approve", taskID(1), "--both").exits(1).says("no approver's key")
	bot.atTerminal(nil, "approve", "policy").exits(1).says("no approver's key")
	w.commit("Add my key")
	w.verifies("base").exits(1).says("steer.yaml", "no approver signed")

	// In a clone, the agent starts the policy over, approves its own work, and brings that back.
	clone := w.stranger()
	clone.git("rm", "-q", "steer.signed.json")
	clone.write("steer.yaml", w.git("show", "base~:steer.yaml")+"\n")
	clone.git("checkout", "base", "--", "list.txt", "docs")
	clone.git("rm", "-q", "tests/feature_1.sh")
	clone.steer("install").exits(0)
	clone.atTerminal(enrols, "approver", "add", "mai").exits(0)
	clone.commit("Start over")
	clone.shipTask(1)
	w.git("pull", "-q", "--ff-only", clone.dir)
	w.isUnbacked(1)
	w.steer("status").says("does not follow from")
	w.verifies("base").exits(1).says("replaces signed versions", "unbacked")
}

func TestAnUnsignedEditHasNoEffect(t *testing.T) {
	t.Parallel()
	for name, w := range map[string]*world{"with an approver": newGated(t, 1), "with none": newProject(t, 1)} {
		t.Log(name)
		w.workByHand(1)
		w.write("tests/list.sh", "false\n")
		w.replace("steer.yaml", "sh run-tests.sh", `"echo 1..2; echo ok - list; echo ok - feature_1"`)
		w.steer("check", "--base", "HEAD").exits(1).says("F01")
		w.steer("task", "submit", taskID(1)).exits(1).says("F01")
	}
}

func TestApproversComeAndGo(t *testing.T) {
	t.Parallel()
	w := newGated(t, 2)
	w.write("steer.yaml", "# Ours.\r\n"+strings.ReplaceAll(w.read("steer.yaml"), "\n", "\r\n"))
	w.steer("status").neverSays("unsigned")
	w.git("checkout", "steer.yaml")

	an := w.stranger()
	an.steer("install").exits(0)
	an.atTerminal(enrols, "approver", "add", "an").exits(3)
	an.commit("Ask to approve")
	w.git("pull", "-q", "--ff-only", an.dir)
	w.steer("review").says("+  - name: an")
	w.atTerminal([]string{"Approve this change", "y", "passphrase of", passphrase}, "review").exits(0).says("Version 2")
	both := w.commit("Let an approve")
	an.git("pull", "-q", "--ff-only")
	an.shipTask(1)
	an.verifies("base").exits(0).says("signed by an")
	w.git("pull", "-q", "--ff-only", an.dir)

	w.sign("approver", "remove", "an").exits(0)
	w.atTerminal(nil, "approver", "remove", "mai").exits(1).says("last approver")
	w.commit("Remove an")
	w.isAt(1, "done")
	w.verifies(both).exits(0)

	// A removed approver goes on signing, on a branch from before.
	an.shipTask(2)
	an.git("fetch", "-q")
	an.steer("verify", "--base", "origin/main").exits(1).says("has been removed")
}

func TestRejectingAPolicyEditPutsTheSignedOneBack(t *testing.T) {
	t.Parallel()
	w := newGated(t, 1)
	w.write("steer.yaml", w.read("steer.yaml")+"cheks: {}\n")
	w.steer("status").exits(0).says("line", `unknown setting "cheks"`)
	w.atTerminal(nil, "approve", "policy").exits(2).says("cheks")
	w.sign("reject", "policy", "--reason", "a typo").exits(0)
	w.isClean()
}

func TestALostKey(t *testing.T) {
	t.Parallel()
	w := newGated(t, 1)
	teammate := w.stranger()
	teammate.steer("install").exits(0)
	added := w.atTerminal(enrols, "approver", "add", "mai", "--lost-key").exits(0)
	w.steer("status").says("in place of a lost key")
	w.commit("Replace a lost key")
	w.shipTask(1)
	w.verifies("base").exits(1).says("--trust")
	w.verifies("base", "--trust", regexp.MustCompile(`SHA256:\S+`).FindString(added.stdout)).exits(0)

	teammate.git("pull", "-q", "--ff-only")
	teammate.isUnbacked(1)
	teammate.steer("review").says("vouches for itself")
}

func TestAcceptingARestoredStore(t *testing.T) {
	t.Parallel()
	w := newGated(t, 2)
	const store = ".cyberos/memory/store"
	w.copyFolder(store, w.home+"/backup")
	w.steer("task", "start", taskID(1)).exits(0)
	must(t, os.RemoveAll(w.path(store)))
	w.copyFolder(w.home+"/backup", store)
	w.steer("task", "start", taskID(2)).exits(4).says("rolled back")
	w.steer("doctor").exits(4).says("--accept-restore")
	w.steer("doctor", "--accept-restore").exits(3)
	w.sign("doctor", "--accept-restore").exits(0)
	w.steer("doctor").exits(0)
	w.steer("task", "start", taskID(2)).exits(0)
}
