title: SSH
summary: Test a login on another machine, or run a command there.
perks:
  - id: check
    summary: Test that a login works.
    limits: &limits The host's key must be known. No ssh_config is read, and the sandbox has no agent, so the key must have no passphrase.
    requires: [ssh]
    inputs: &login
      SSH_HOST: {required: true, grants: host, port: SSH_PORT, description: the machine}
      SSH_PORT: {type: integer, default: 22, description: its port}
      SSH_USER: {required: true, description: the user}
      SSH_KEY_FILE: {type: file, grants: secret, description: the private key}
      KNOWN_HOSTS_FILE: {type: file, default: ~/.ssh/known_hosts, description: the file that holds the host's key}
    outputs: [ssh_check.json]
    test:
      server: ssh
      expect: {json: {ssh_check.json: {logged_in: true}}}
  - id: run
    summary: Run a command on the machine.
    limits: *limits
    destructive: true
    requires: [ssh]
    inputs:
      <<: *login
      COMMAND: {required: true, description: a line for that machine's shell}
    outputs: [ssh_output.log]
    test:
      server: ssh
      vars: {COMMAND: "-V; echo $(id)"}
      expect: {contains: {ssh_output.log: "asked to run: -V; echo $(id)"}}
