package perk

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"

	"steersman/internal/fault"
	"steersman/internal/sandbox"
)

// ssh hands do the command that runs line on the host, whose key must be known.
func (c *Call) ssh(ctx context.Context, line string, do func(context.Context, sandbox.Command) error) error {
	name, port, user := strings.ToLower(c.Values["SSH_HOST"]), c.Values["SSH_PORT"], c.Values["SSH_USER"]
	if user[0] == '-' || strings.ContainsAny(user, " \t\r\n'\"`$;&|<>(){}") {
		return fault.Input("SSH_USER must be a user's name")
	}
	host, via, err := c.route(ctx, name, port)
	if err != nil {
		return err
	}
	if port != "22" {
		name = "[" + name + "]:" + port // as known_hosts has it
	}
	// ssh would expand % and split at spaces in a path, so it gets links with plain names.
	dir, err := os.MkdirTemp("", "steer-ssh-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	args := []string{"ssh", "-F", "none", "-T", "-oBatchMode=yes", "-oStrictHostKeyChecking=yes", "-oUpdateHostKeys=no", "-oCheckHostIP=no",
		"-oConnectTimeout=20", "-oHostKeyAlias=" + name, "-p", via, "-l", user}
	for key, options := range map[string][]string{
		"SSH_KEY_FILE": {"-oIdentitiesOnly=yes", "-i", "./SSH_KEY_FILE"}, "KNOWN_HOSTS_FILE": {"-oUserKnownHostsFile=./KNOWN_HOSTS_FILE"},
	} {
		if c.Values[key] != "" {
			if err := os.Symlink(c.Values[key], filepath.Join(dir, key)); err != nil {
				return err
			}
			args = append(args, options...)
		}
	}
	return do(ctx, sandbox.Command{Args: append(args, "--", host, line), Dir: dir})
}

func sshCheck(ctx context.Context, c *Call) error {
	err := c.ssh(ctx, "exit 0", c.run)
	c.Report["host"], c.Report["logged_in"] = net.JoinHostPort(c.Values["SSH_HOST"], c.Values["SSH_PORT"]), err == nil
	return c.Save(err)
}

func sshRun(ctx context.Context, c *Call) error { return c.ssh(ctx, c.Values["COMMAND"], c.log) }

func (c *Call) docker(args ...string) sandbox.Command {
	cmd := sandbox.Command{Args: append([]string{"docker"}, args...)}
	if socket := c.Values["DOCKER_SOCKET"]; socket != "" {
		cmd.Env, cmd.Unset = []string{"DOCKER_HOST=unix://" + socket}, []string{"DOCKER_CONTEXT"}
	}
	return cmd
}

func dockerPS(ctx context.Context, c *Call) error {
	all, err := c.yes("ALL")
	if err != nil {
		return err
	}
	if all {
		return c.capture(ctx, c.docker("ps", "--all"))
	}
	return c.capture(ctx, c.docker("ps"))
}

func dockerBuild(ctx context.Context, c *Call) error {
	file, err := c.inside("DOCKERFILE", "CONTEXT_DIR")
	if err != nil {
		return err
	}
	cmd := c.docker("build", "--tag="+c.Values["IMAGE_TAG"], "--file="+file, ".")
	cmd.Dir = c.Values["CONTEXT_DIR"]
	return c.log(ctx, cmd)
}
