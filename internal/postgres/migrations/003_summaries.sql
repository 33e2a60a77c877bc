-- The summaries that the queue has worked out. They name rows, and hold no text.
CREATE TABLE steer.recall_summaries (
    tenant text COLLATE "C" NOT NULL DEFAULT steer.tenant(),
    covers text COLLATE "C" NOT NULL, -- a hash of the live rows that it was made from
    gist   bytea NOT NULL,
    PRIMARY KEY (tenant, covers)
);
ALTER TABLE steer.recall_summaries ALTER gist SET STATISTICS 0;

-- The log's size when the job last finished.
ALTER TABLE steer.recall ADD summarised bigint NOT NULL DEFAULT 0;

-- They go when the index starts afresh, as it does at a purge.
CREATE FUNCTION steer.forget_summaries() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM steer.recall_summaries WHERE tenant = NEW.tenant;
    UPDATE steer.recall SET summarised = 0 WHERE tenant = NEW.tenant AND summarised > 0;
    RETURN NULL;
END $$;

CREATE TRIGGER forget AFTER INSERT OR UPDATE OF epoch ON steer.recall
    FOR EACH ROW EXECUTE FUNCTION steer.forget_summaries();
