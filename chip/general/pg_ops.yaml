title: PostgreSQL
summary: Query a PostgreSQL database, or migrate it.
perks:
  - id: select
    summary: Run one query that cannot write, and save its rows as CSV.
    limits: A function that acts outside the transaction, such as dblink or pg_terminate_backend, is held back only by the role's rights.
    requires: [psql]
    inputs:
      <<: &server
        PGHOST: {required: true, grants: host, port: PGPORT, socket: ".s.PGSQL.${PGPORT}", description: "the server, or the folder of its socket"}
        PGPORT: {type: integer, default: 5432, description: its port}
        PGDATABASE: {required: true, description: the database}
        PGUSER: {required: true, description: the role}
        PGPASSWORD_FILE: {type: file, grants: secret, description: a private file with the password}
        PGSSLMODE: {description: "as for psql, such as require or verify-full"}
        PGSSLROOTCERT: {type: file, description: the certificates to trust}
      QUERY: {required: true, description: one statement that returns rows}
      LIMIT: {type: integer, description: the most rows to fetch; by default all}
    outputs: [select_rows.csv]
    test:
      server: postgres
      vars: {QUERY: "select n, 'a,b' as pair from generate_series(1, 9) n;", LIMIT: 2}
      expect: {contains: {select_rows.csv: "n,pair\n1,\"a,b\"\n2,\"a,b\"\n"}}
  - id: migrate
    summary: Run a file of SQL as one transaction.
    limits: The file cannot use psql's backslash commands, COPY FROM STDIN, or a statement that must stand outside a transaction.
    destructive: true
    requires: [psql]
    inputs:
      <<: *server
      MIGRATION: {type: file, required: true, description: the file of SQL}
    outputs: [migrate_applied.log]
    fixture:
      up.sql: |
        BEGIN;
        create table pets (name text);
        insert into pets values ('Rex');
        do $$ begin raise notice 'pets: %', (select count(*) from pets); end $$;
        COMMIT;
    test:
      server: postgres
      vars: {MIGRATION: "${FIXTURE}/up.sql"}
      expect: {contains: {migrate_applied.log: ["pets: 1", applied]}}
