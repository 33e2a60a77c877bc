title: Docker
summary: List containers, or build an image.
perks:
  - id: ps
    summary: List the containers.
    requires: [docker]
    inputs:
      ALL: {description: true to list the stopped ones too}
      DOCKER_SOCKET: &socket {grants: socket, default: /var/run/docker.sock, description: the engine's socket}
    outputs: [containers.txt]
    test:
      server: docker
      vars: {ALL: true}
      expect: {contains: {containers.txt: [running-one, stopped-one]}}
  - id: build
    summary: Build an image from a folder.
    limits: The engine runs the Dockerfile, outside steer's sandbox. No registry login is passed on.
    requires: [docker]
    inputs:
      CONTEXT_DIR: {type: dir, required: true, description: the folder to build from}
      IMAGE_TAG: {required: true, description: the image's name}
      DOCKERFILE: {default: Dockerfile, description: "the Dockerfile, inside that folder"}
      DOCKER_SOCKET: *socket
    outputs: [docker_build.log]
    fixture: {Dockerfile: "FROM scratch\nCOPY a.txt /\n", a.txt: "alpha\n"}
    test:
      server: docker
      vars: {CONTEXT_DIR: "${FIXTURE}", IMAGE_TAG: "demo:1"}
      expect: {contains: {docker_build.log: [received a.txt, "tagged demo:1"]}}
