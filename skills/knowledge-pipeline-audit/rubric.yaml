name: knowledge pipeline
against: the index's real contents. Look for superseded documents, and for test questions that were written from the passages
fields: {chunk tokens: number, embedder limit: number, retrieved: number, prompt room: number, deletion within: duration, least recall: percent}
sections: [With no answer|Fallback]
tables:
  sources:
    section: Sources
    columns: {Source: id, Access: everyone|restricted, Filtered by asker: yes|no, Synced every: duration, Deletes: yes|no, Outsiders write: yes|no}
  trials:
    section: Evaluation
    columns: {Questions: text, Held out: yes|no, Asked: number, Found: number, Recall: share}
rules:
  - id: permissions
    says: A restricted source is filtered by who is asking
    each: sources
    if: access == "restricted"
    must: filtered_by_asker == "yes"
    fix: carry its permissions, or leave it out
    break: "| restricted | yes | => | restricted | no |"
  - id: forgets
    says: Each source passes deletions on within the time promised
    each: sources
    must: deletes == "yes" and synced_every <= deletion_within
    fix: sync removals, and more often
    break: "| 1h | => | 1 day |"
  - id: fits
    says: A piece fits the embedder, and those retrieved fit the prompt
    must: chunk_tokens <= embedder_limit and chunk_tokens * retrieved <= prompt_room
    fix: cut smaller, or retrieve fewer
    break: "tokens: 400 => tokens: 700"
  - id: recall
    says: Recall is found over asked, and reaches the least on questions that were held out
    must: all(trials, about(recall, found / asked)) and any(trials, held_out == "yes" and found / asked >= least_recall)
    fix: improve retrieval, and test on fresh questions
    break: "| 70 | 88% | => | 60 | 75% |"
  - id: injection
    severity: judgment
    says: Outsiders can write to a source. What could their text make the assistant do?
    each: sources
    if: outsiders_write == "yes"
    fix: have security review the assistant's tools
    break: 15 min | yes | no => 15 min | yes | yes
