title: Search
summary: Find lines of text in a folder, or count them.
perks:
  - id: grep
    summary: List the lines that match a regular expression, as PATH:LINE:TEXT.
    limits: &skips Binary files, links, version control, node_modules and .venv are left out.
    inputs:
      PATTERN: {required: true, description: "a regular expression in RE2's syntax; (?i) ignores case"}
      SEARCH_DIR: &dir {type: dir, required: true, description: the folder to search}
    outputs: [matches.txt]
    fixture: &files {a.go: "package a\n// -v is loud\n", b.txt: "one\ntwo\nthree"}
    test:
      vars: {PATTERN: "-v.*loud$", SEARCH_DIR: "${FIXTURE}"}
      expect: {contains: {matches.txt: "a.go:2:// -v is loud"}}
  - id: loc
    summary: Count the text files and their lines, by kind.
    limits: *skips
    inputs:
      SEARCH_DIR: *dir
      EXT: {description: "count only the files with this ending, such as go"}
    outputs: [loc.txt]
    fixture: *files
    test:
      vars: {SEARCH_DIR: "${FIXTURE}", EXT: txt}
      expect: {contains: {loc.txt: "total\t1\t3\n"}}
