title: Markdown
summary: List the headings of a page, or check its links.
perks:
  - id: toc
    summary: Make a table of contents, with GitHub's anchors.
    inputs:
      MD_FILE: {type: file, required: true, description: the page}
    outputs: [toc.md]
    fixture: &pages
      a.md: "# Guide\n\n## Set `up`!\n\n```\n# no heading\n```\n\n[here](#set-up), [there](b.md#usage)\nand [gone](c.md), [away](https://example.com)\n"
      b.md: "Usage\n=====\n"
    test:
      vars: {MD_FILE: "${FIXTURE}/a.md"}
      expect: {contains: {toc.md: "- [Guide](#guide)\n  - [Set up!](#set-up)\n"}}
  - id: links
    summary: List the links to local files and headings that lead nowhere, and fail if there are any.
    limits: Web addresses, links in HTML, and links that leave the repository are not checked.
    inputs:
      MD_FILE: {type: file, required: true, grants: read-around, description: the page}
    outputs: [link_report.json]
    fixture: *pages
    test:
      vars: {MD_FILE: "${FIXTURE}/a.md"}
      expect: {exit: 1, json: {link_report.json: {checked: 3, broken: [{line: 10, target: c.md}]}}}
