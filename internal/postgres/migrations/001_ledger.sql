-- The tenant of this transaction, or NULL, which matches no row.
CREATE FUNCTION steer.tenant() RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
    RETURN nullif(current_setting('steer.tenant', true), '');

-- One row for each tenant. Writers take turns by its lock.
CREATE TABLE steer.logs (
    tenant text COLLATE "C" PRIMARY KEY DEFAULT steer.tenant(),
    id     uuid NOT NULL DEFAULT gen_random_uuid(),
    size   bigint NOT NULL DEFAULT 0,
    tip    bytea NOT NULL DEFAULT '' -- the last chain hash, then the peaks of the tree
) WITH (fillfactor = 10);

CREATE TABLE steer.rows (
    tenant  text COLLATE "C" NOT NULL DEFAULT steer.tenant(),
    seq     bigint NOT NULL,
    path    text COLLATE "C" NOT NULL,
    payload bytea NOT NULL,
    hashes  bytea NOT NULL, -- the leaf, then each subtree that it completes
    bodily  boolean NOT NULL, -- it names a body or changes a memory, so a purge must read it
    PRIMARY KEY (tenant, seq)
);
CREATE INDEX ON steer.rows (tenant, seq) WHERE bodily;

-- Which rows each stream has. As a second index of rows, it would let the
-- planner walk a whole log to find one stream's last row.
CREATE TABLE steer.streams (
    tenant text COLLATE "C" NOT NULL DEFAULT steer.tenant(),
    path   text COLLATE "C" NOT NULL,
    seq    bigint NOT NULL,
    PRIMARY KEY (tenant, path, seq)
);

CREATE TABLE steer.bodies (
    tenant text COLLATE "C" NOT NULL DEFAULT steer.tenant(),
    sha256 text COLLATE "C" NOT NULL,
    body   bytea, -- NULL if it was erased, or never kept
    erased boolean NOT NULL DEFAULT false,
    PRIMARY KEY (tenant, sha256)
);

-- The paths that hold a memory now.
CREATE TABLE steer.live (
    tenant text COLLATE "C" NOT NULL DEFAULT steer.tenant(),
    folded text COLLATE "C" NOT NULL, -- in lower case
    path   text COLLATE "C" NOT NULL,
    PRIMARY KEY (tenant, folded, path)
);

-- The queue may list the tenants, to give each its periodic work.
CREATE TABLE steer_queue.tenants (name text PRIMARY KEY);
