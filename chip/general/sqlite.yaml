title: SQLite
summary: Query a SQLite database, or change it.
perks:
  - id: query
    summary: Run a query that cannot write, and save its rows as CSV.
    limits: It needs sqlite3 3.40.1 or later.
    requires: [sqlite3]
    inputs:
      DB_FILE: {type: file, required: true, beside: [-wal, -shm, -journal], description: the database}
      QUERY: {required: true, description: the SQL}
    outputs: [query_result.txt]
    test:
      setup: ["sqlite3 pets.db \"pragma journal_mode=wal; create table pets (name); insert into pets values ('Rex')\""]
      vars: {DB_FILE: "${FIXTURE}/pets.db", QUERY: "-- all of them\nselect * from pets"}
      expect: {contains: {query_result.txt: [name, Rex]}}
  - id: exec
    summary: Run a file of SQL, as one transaction unless it has its own.
    limits: The file cannot attach another database, load an extension or start a program.
    destructive: true
    requires: [sqlite3]
    inputs:
      DB_FILE: {type: file, required: true, grants: write-folder, description: "the database, which is made if need be"}
      SQL_FILE: {type: file, required: true, description: the file of SQL}
    outputs: [exec_applied.log]
    fixture: {up.sql: "create table pets (name);\ninsert into pets values ('Rex');\nselect * from pets"}
    test:
      vars: {DB_FILE: "${FIXTURE}/pets.db", SQL_FILE: "${FIXTURE}/up.sql"}
      expect: {nonempty: ["${FIXTURE}/pets.db"], contains: {exec_applied.log: [Rex, applied]}}
