title: Files
summary: Pack a folder, or find what takes the room in it.
perks:
  - id: archive
    summary: Pack a folder into a gzipped tar file.
    limits: Links are stored as links. Sockets, pipes and devices are left out.
    inputs:
      SOURCE_DIR: {type: dir, required: true, description: the folder to pack}
    outputs: [archive.tar.gz]
    fixture: {notes/a.txt: "alpha\n"}
    test:
      vars: {SOURCE_DIR: "${FIXTURE}/notes"}
      expect: {nonempty: [archive.tar.gz]}
  - id: find_large
    summary: List the files of at least some size, largest first.
    limits: Links are not followed.
    inputs:
      SEARCH_DIR: {type: dir, required: true, description: the folder to search}
      MIN_SIZE: {default: 100M, description: "bytes, or a size such as 500K, 100M or 2G"}
    outputs: [large_files.txt]
    fixture: {big.txt: "twenty bytes of text", small.txt: "few"}
    test:
      vars: {SEARCH_DIR: "${FIXTURE}", MIN_SIZE: "10"}
      expect: {contains: {large_files.txt: "20\t${FIXTURE}/big.txt"}}
