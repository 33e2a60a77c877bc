title: Network
summary: See whether a service answers, or what a name stands for.
perks:
  - id: healthcheck
    summary: Report an address's status and latency, and fail from status 400 on.
    inputs:
      URL: {required: true, grants: url, description: an http or https address}
      TIMEOUT: {type: integer, default: 10, description: seconds to wait}
    outputs: [healthcheck.json]
    test:
      server: http
      expect: {json: {healthcheck.json: {healthy: true, http_status: 200}}}
  - id: dns
    summary: Look up the addresses of a name.
    inputs:
      HOST: {required: true, grants: lookup, description: the name}
    outputs: [dns.json]
    test:
      vars: {HOST: localhost}
      expect: {contains: {dns.json: 127.0.0.1}}
