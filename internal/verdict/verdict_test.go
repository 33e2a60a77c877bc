package verdict

import (
	"crypto/ed25519"
	"crypto/sha256"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// scripted is a person who gives these answers, in order.
type scripted []string

func (*scripted) Show(string) {}

func (s *scripted) Ask(string) (string, error) {
	if len(*s) == 0 {
		return "", io.EOF
	}
	answer := (*s)[0]
	*s = (*s)[1:]
	return answer, nil
}

func (s *scripted) Secret(prompt string) ([]byte, error) {
	answer, err := s.Ask(prompt)
	return []byte(answer), err
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func testSigner(name string) *Signer {
	_, key, _ := ed25519.GenerateKey(nil)
	return &Signer{Name: name, Key: must(ssh.NewSignerFromKey(key))}
}

func TestOnlyTheNamedApproversOwnSignatureCounts(t *testing.T) {
	mai, impostor := testSigner("mai"), testSigner("mai")
	approvers := Approvers{"mai": {SSH: mai.Key.PublicKey()}, "an": {SSH: impostor.Key.PublicKey()}}
	statement := Statement{Kind: Review, Repository: "r", Subject: Subject{"task": "T"}, Decision: Approved}
	v := must(mai.Sign(statement))
	if s, err := v.Verify(approvers); err != nil || s.Approver != "mai" || s.Subject["task"] != "T" {
		t.Fatal(s, err)
	}
	if again := must(mai.Sign(statement)); again.Digest() == v.Digest() {
		t.Error("two verdicts are the same bytes")
	}
	if _, err := must(impostor.Sign(statement)).Verify(approvers); err == nil {
		t.Error("one approver signed in another's name")
	}
	if _, err := v.Verify(nil); err == nil {
		t.Error("it counts with no approvers")
	}
	for i := range v.Statement {
		altered := []byte(v.Statement)
		altered[i] ^= 1
		if _, err := (Verdict{string(altered), v.Signature}).Verify(approvers); err == nil {
			t.Fatalf("it counts with byte %d altered", i)
		}
	}
}

func TestAKeyringNeverLosesAKey(t *testing.T) {
	t.Setenv("SSH_AUTH_SOCK", "")
	ring := Keyring(t.TempDir())
	first := must(ring.Enrol("mai", "", false, &scripted{"one", "one"})).Key.PublicKey()
	second := must(ring.Enrol("mai", "", true, &scripted{"two", "two"})).Key.PublicKey()
	if Same(first, second) || !ring.Has("mai", first) || !ring.Has("mai", second) {
		t.Fatal("a key is gone")
	}
	if info := must(os.Stat(filepath.Join(string(ring), "mai", "key"))); info.Mode().Perm() != 0o600 {
		t.Errorf("mode %v", info.Mode())
	}

	approvers := Approvers{"mai": {SSH: first}}
	desk := &Desk{Person: &scripted{"two", "one"}, Keys: ring}
	rise := desk.Sit()
	if signer := must(desk.Unlock(approvers)); !Same(signer.Key.PublicKey(), first) || must(desk.Unlock(approvers)) != signer {
		t.Error("one sitting took two unlocks")
	}
	rise()
	if _, err := desk.Unlock(approvers); err == nil {
		t.Error("the key stayed unlocked after the sitting")
	}
}

// device is ssh-agent with a simulated security key, which signs as OpenSSH's PROTOCOL.u2f says.
type device struct {
	agent.Agent
	private ed25519.PrivateKey
	public  ssh.PublicKey
	flags   byte
}

func (d *device) List() ([]*agent.Key, error) {
	return []*agent.Key{{Format: d.public.Type(), Blob: d.public.Marshal()}}, nil
}

func (d *device) Sign(_ ssh.PublicKey, data []byte) (*ssh.Signature, error) {
	application, message, state := sha256.Sum256([]byte("ssh:")), sha256.Sum256(data), []byte{d.flags, 0, 0, 0, 1}
	return &ssh.Signature{Format: d.public.Type(), Blob: ed25519.Sign(d.private, slices.Concat(application[:], state, message[:])), Rest: state}, nil
}

func TestAHardwareKeyNeedsATouch(t *testing.T) {
	for flags, want := range map[byte]string{1: "", 0: "presence"} {
		public, private, _ := ed25519.GenerateKey(nil)
		key := must(ssh.ParsePublicKey(ssh.Marshal(struct{ Type, Key, Application string }{ssh.KeyAlgoSKED25519, string(public), "ssh:"})))
		t.Chdir(t.TempDir()) // a socket's path must be short
		listener := must(net.Listen("unix", "agent"))
		t.Setenv("SSH_AUTH_SOCK", "agent")
		go func() {
			conn, _ := listener.Accept()
			_ = agent.ServeAgent(&device{private: private, public: key, flags: flags}, conn)
			_ = listener.Close()
		}()
		if err := os.WriteFile("id_sk.pub", ssh.MarshalAuthorizedKey(key), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := must(must(OpenKey("id_sk")).Unlock("mai", &scripted{})).Sign(Statement{Kind: Review})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("flags %d: %v", flags, err)
		}
	}
}
