package stand

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// shell lets one key log in. It runs nothing, and repeats what it was asked to run.
func shell(ctx context.Context, s *Server) error {
	_, hostKey, _ := ed25519.GenerateKey(nil) // the system's randomness cannot fail
	_, userKey, _ := ed25519.GenerateKey(nil)
	hostSigner, hostErr := ssh.NewSignerFromKey(hostKey)
	userSigner, userErr := ssh.NewSignerFromKey(userKey)
	private, err := ssh.MarshalPrivateKey(userKey, "")
	if err = errors.Join(err, hostErr, userErr); err != nil {
		return err
	}
	listener, host, port, err := s.listen()
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	config := &ssh.ServerConfig{PublicKeyCallback: func(who ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if who.User() != "tester" || !bytes.Equal(key.Marshal(), userSigner.PublicKey().Marshal()) {
			return nil, errors.New("unknown user or key")
		}
		return &ssh.Permissions{}, nil
	}}
	config.AddHostKey(hostSigner)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go session(conn, config)
		}
	}()
	key, known := filepath.Join(s.Dir, "my 100% key"), filepath.Join(s.Dir, "known hosts")
	s.Values = map[string]string{"SSH_HOST": host, "SSH_PORT": port, "SSH_USER": "tester", "SSH_KEY_FILE": key, "KNOWN_HOSTS_FILE": known}
	return errors.Join(
		os.WriteFile(key, pem.EncodeToMemory(private), 0o600),
		os.WriteFile(known, []byte(knownhosts.Line([]string{s.Address}, hostSigner.PublicKey())+"\n"), 0o600),
	)
}

// session ignores what goes wrong, since the client reports it.
func session(conn net.Conn, config *ssh.ServerConfig) {
	defer conn.Close()
	_, channels, global, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(global)
	for offered := range channels {
		channel, requests, err := offered.Accept()
		if err != nil {
			return
		}
		for request := range requests {
			var exec struct{ Line string }
			ok := request.Type == "exec" && ssh.Unmarshal(request.Payload, &exec) == nil
			if _ = request.Reply(ok, nil); ok {
				fmt.Fprintln(channel, "asked to run:", exec.Line)
				_, _ = channel.SendRequest("exit-status", false, make([]byte, 4))
				_ = channel.Close()
			}
		}
	}
}
