title: HTTP
summary: Download from a web server, or send it JSON.
perks:
  - id: get
    summary: Download an address.
    limits: &limits Redirects to another host are not followed. A reply may be up to 4 GiB.
    inputs:
      URL: &url {required: true, grants: url, description: an http or https address}
      HEADER: &header {description: "a header that is no secret, as Name: value"}
      HEADER_FILE: &private {type: file, grants: secret, description: "a private file of headers, one on each line"}
    outputs: [response.body]
    test:
      server: http
      vars: {URL: "${URL}/page", HEADER: "X-Note: hello"}
      expect: {json: {response.body: {method: GET, path: /page, headers: {X-Note: [hello]}}}}
  - id: post
    summary: Send a JSON document to an address.
    limits: *limits
    inputs:
      URL: *url
      BODY: {required: true, description: the JSON to send}
      HEADER: *header
      HEADER_FILE: *private
    outputs: [response.body]
    test:
      server: http
      vars: {BODY: '{"a":1}'}
      expect: {json: {response.body: {method: POST, body: '{"a":1}'}}}
