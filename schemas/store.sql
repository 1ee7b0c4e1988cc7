-- Format 1 of a Geowake SQLite file. docs/formats.md describes the blobs.
-- Times are milliseconds since 1970. Every `data` blob is one checksummed zstd frame.
PRAGMA application_id = 1196900683; -- "GWAK"
PRAGMA user_version = 1;

-- Named numbers; an absent one is 0.
CREATE TABLE facts (
    name TEXT PRIMARY KEY,
    value INTEGER NOT NULL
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
