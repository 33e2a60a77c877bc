DO $$ BEGIN
    CREATE EXTENSION IF NOT EXISTS vector;
    PERFORM 'halfvec'::regtype;
EXCEPTION WHEN OTHERS THEN
    RAISE 'recall needs pgvector 0.7 or later: have a superuser run CREATE EXTENSION vector in this database (%)', SQLERRM;
END $$;

-- Recall's index, all of which can be made again from the log. Every write to it
-- takes this row's lock, and counts only if no purge has moved the epoch on.
CREATE TABLE steer.recall (
    tenant  text COLLATE "C" PRIMARY KEY DEFAULT steer.tenant(),
    epoch   bigint NOT NULL DEFAULT 0,
    upto    bigint NOT NULL DEFAULT 0, -- the last row that was read
    records integer NOT NULL DEFAULT 0,
    settled text NOT NULL DEFAULT '' -- the log's size and the model when the job last finished
) WITH (fillfactor = 10);

CREATE TABLE steer.recall_records (
    tenant  text COLLATE "C" NOT NULL DEFAULT steer.tenant(),
    n       integer NOT NULL, -- from 0, in the order of the log
    seq     bigint NOT NULL,
    time    bigint NOT NULL,
    key     bigint NOT NULL, -- a hash, or 0
    thread  integer NOT NULL,
    length  integer NOT NULL, -- -1 if its text could not be read
    traits  smallint NOT NULL,
    labels  bytea NOT NULL,
    source  text COLLATE "C" NOT NULL, -- the hash of its body or row; '' if it has no text
    vector  halfvec(128) NOT NULL,
    PRIMARY KEY (tenant, n)
);

-- The rows that replaced, moved or deleted a record.
CREATE TABLE steer.recall_ends (
    tenant text COLLATE "C" NOT NULL DEFAULT steer.tenant(),
    seq    bigint NOT NULL,
    n      integer NOT NULL,
    PRIMARY KEY (tenant, seq, n)
);

-- Row-level security keeps a GIN index from being used, as @@ is not leakproof.
-- So a tsvector is itself the inverted index of a page of 256 records: a position
-- is 64 times a record's place on the page, plus the term's count in it.
CREATE TABLE steer.recall_terms (
    tenant text COLLATE "C" NOT NULL DEFAULT steer.tenant(),
    page   integer NOT NULL,
    terms  tsvector NOT NULL
);
CREATE INDEX ON steer.recall_terms (tenant, page);
ALTER TABLE steer.recall_terms ALTER terms SET STORAGE EXTERNAL;

-- The vectors from an embeddings endpoint.
CREATE TABLE steer.recall_vectors (
    tenant text COLLATE "C" NOT NULL DEFAULT steer.tenant(),
    source text COLLATE "C" NOT NULL,
    space  text COLLATE "C" NOT NULL,
    size   integer NOT NULL,
    vector halfvec NOT NULL,
    PRIMARY KEY (tenant, source)
);

-- ANALYZE would keep samples of these, where no purge reaches.
ALTER TABLE steer.bodies ALTER body SET STATISTICS 0;
ALTER TABLE steer.recall_records ALTER labels SET STATISTICS 0, ALTER vector SET STATISTICS 0;
ALTER TABLE steer.recall_terms ALTER terms SET STATISTICS 0;
ALTER TABLE steer.recall_vectors ALTER vector SET STATISTICS 0;

-- A body changes when it is erased or put back. This names the tenant, since a
-- superuser who mends a body is not held to one.
CREATE FUNCTION steer.forget_body() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE indexed bigint;
BEGIN
    INSERT INTO steer.recall AS r (tenant, epoch) VALUES (NEW.tenant, 1)
        ON CONFLICT (tenant) DO UPDATE SET epoch = r.epoch + 1, settled = '' RETURNING upto INTO indexed;
    IF indexed > 0 THEN
        UPDATE steer.recall SET upto = 0, records = 0 WHERE tenant = NEW.tenant;
        DELETE FROM steer.recall_records WHERE tenant = NEW.tenant;
        DELETE FROM steer.recall_ends WHERE tenant = NEW.tenant;
        DELETE FROM steer.recall_terms WHERE tenant = NEW.tenant;
    END IF;
    DELETE FROM steer.recall_vectors WHERE tenant = NEW.tenant AND source = NEW.sha256;
    RETURN NULL;
END $$;

CREATE TRIGGER forget AFTER UPDATE ON steer.bodies
    FOR EACH ROW WHEN (OLD.body IS DISTINCT FROM NEW.body) EXECUTE FUNCTION steer.forget_body();
