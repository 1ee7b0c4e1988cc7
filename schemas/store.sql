-- Format 1 of a Geowake SQLite file. docs/formats.md describes the blobs.
-- An index also holds the other numbers of its rows, so that an integrity check finds their damage.
-- Times are milliseconds since 1970. Every `data` blob is one checksummed zstd frame.
PRAGMA application_id = 1196900683; -- "GWAK"
PRAGMA user_version = 1;

-- Named numbers, of which an absent one is 0; and `definition`, the type's catalog entry.
CREATE TABLE facts (
    name TEXT PRIMARY KEY,
    value NOT NULL
) WITHOUT ROWID;

CREATE TABLE partitions (
    partition INTEGER PRIMARY KEY,
    end_offset INTEGER NOT NULL DEFAULT 0,
    log_time INTEGER NOT NULL DEFAULT 0,         -- Of the last record.
    stamp INTEGER NOT NULL DEFAULT 0,            -- The greatest Kafka timestamp seen.
    indexed_offset INTEGER NOT NULL DEFAULT 0,   -- Earlier records have left the segments.
    indexed_log_time INTEGER NOT NULL DEFAULT 0
);

-- The newest records, in order of arrival. Two processes that follow one topic may store
-- overlapping segments: a reader skips the offsets that it has passed.
CREATE TABLE segments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    partition INTEGER NOT NULL,
    first_offset INTEGER NOT NULL,
    end_offset INTEGER NOT NULL,
    first_log_time INTEGER NOT NULL,
    min_time INTEGER NOT NULL,                   -- No record here has an earlier time.
    count INTEGER NOT NULL,
    size INTEGER NOT NULL,                       -- Uncompressed.
    data BLOB NOT NULL
);
CREATE INDEX segments_by_id ON segments (id, partition, first_log_time, min_time);

-- Spans of the type's time. An epoch holds the changes from its start to the next one's, both
-- included, and the versions carried in from before: so the state at T needs one epoch.
CREATE TABLE epochs (
    id INTEGER PRIMARY KEY,                      -- Never used again: an epoch does not change.
    ordinal INTEGER NOT NULL,                    -- Consecutive, in order of time.
    start_time INTEGER NOT NULL,
    max_time INTEGER NOT NULL,                   -- This and the next five are of its own changes.
    min_log_time INTEGER NOT NULL,
    max_log_time INTEGER NOT NULL,
    count INTEGER NOT NULL,
    size INTEGER NOT NULL,
    fingerprint INTEGER NOT NULL,
    features INTEGER NOT NULL,
    carried INTEGER NOT NULL,
    carry_log_time INTEGER NOT NULL,             -- What is carried holds from this log time on,
    carry_floor INTEGER NOT NULL,                -- and leaves out what had expired before this.
    marks_seen INTEGER NOT NULL,                 -- The last mark when it was built.
    blocks INTEGER NOT NULL,
    buckets INTEGER NOT NULL
);
CREATE INDEX epochs_by_ordinal ON epochs (ordinal, max_time, min_log_time, max_log_time, size,
    features, carried, carry_log_time, carry_floor, marks_seen);
CREATE INDEX epochs_by_start ON epochs (start_time, ordinal);

-- id = epoch * 2^24 + n. n is 0 for the blocks' boxes; the blocks follow, then the directory.
CREATE TABLE parts (
    id INTEGER PRIMARY KEY,
    data BLOB NOT NULL
);

-- Changes that came after their epoch was built, as blocks, until it is built again.
CREATE TABLE overlay (
    id INTEGER PRIMARY KEY,
    epoch INTEGER NOT NULL,
    is_copy INTEGER NOT NULL,                    -- Carried in from an earlier epoch.
    absorbed_at INTEGER NOT NULL,                -- Epochs that start from then on carry them.
    min_time INTEGER NOT NULL,
    max_time INTEGER NOT NULL,
    max_log_time INTEGER NOT NULL,
    count INTEGER NOT NULL,
    data BLOB NOT NULL
);
CREATE INDEX overlay_by_epoch ON overlay (epoch, id, is_copy, max_time, max_log_time, count);
CREATE INDEX overlay_by_reach ON overlay (absorbed_at, min_time);

-- Every indexed record that is no change. kind: 1 delete, 2 clear, 3 records lost, 4 records
-- compacted, 5 undecodable. A mark may be written while its segment still stands.
CREATE TABLE marks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind INTEGER NOT NULL,
    partition INTEGER NOT NULL,
    offset INTEGER NOT NULL,
    time INTEGER NOT NULL,
    late INTEGER NOT NULL,                       -- A delete that came after its epoch was over.
    key BLOB,
    value BLOB,
    UNIQUE (partition, offset)
);
CREATE INDEX marks_by_time ON marks (kind, time);
CREATE INDEX deletes_by_id ON marks (key, time) WHERE kind = 1;
CREATE INDEX late_deletes ON marks (id) WHERE late;
CREATE INDEX wipes ON marks (partition, offset, time) WHERE kind IN (2, 3);
