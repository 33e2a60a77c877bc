title: Fleet
summary: Give a subagent a node of its own, with a lower tier and fewer rights than yours.
perks:
  - id: deploy
    summary: Start a child node whose chip and rights lie within the caller's.
    destructive: true
    # A caller could lie about its own tier, so the node does these perks itself.
    script: &refuse |
      #!/usr/bin/env bash
      echo '{"tool":"cws_fleet","status":"refused","reason":"only a node does this: steer run --url"}'
      exit 2
    inputs:
      NODE_NAME: {required: true, description: the child's name}
      CHILD_TIER: {required: true, description: "its fleet tier, strictly below the parent's: edge, subagent or a number"}
      ACL_SKILLS: {required: true, description: the skills that its principal may claim}
      TOKEN_FILE: {type: file, required: true, description: a private file with its principal's token}
      SKILLS: {description: the skills of its chip}
      MODE: {description: compose or mount}
      SKILL_DIR: {type: dir, description: the chip to mount}
      PRINCIPAL_ID: {description: the name of its principal}
      PORT: {type: integer, description: its port on loopback; by default the system picks one}
      ROLE: {description: its role in the roster}
      MAX_TIER: {description: the least trusted tier of perk that its principal may claim}
      CREDITS: {description: credits to move from the caller's account to its principal's}
      PARENT_FLEET_TIER: &ignored {description: "accepted from cyberware's clients; the node goes by what it knows"}
      PARENT_CHIP_DIR: *ignored
      FLEET_FILE: *ignored
      MONITOR_TOKEN_FILE: *ignored
    outputs: [deploy.json]
    test: &untested {skip: only a running node does this}
  - id: status
    summary: Report the health of each node in the roster.
    script: *refuse
    inputs:
      FLEET_FILE: *ignored
    outputs: [status.json]
    test: *untested
  - id: down
    summary: Stop a child node, and take it off the roster.
    destructive: true
    script: *refuse
    inputs:
      NODE_NAME: {required: true, description: the child's name}
      FLEET_FILE: *ignored
    outputs: [down.json]
    test: *untested
