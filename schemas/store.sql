-- Format 3 of a Geowake SQLite file. docs/formats.md describes the blobs.
-- Times are milliseconds since 1970.
PRAGMA application_id = 1196900683; -- "GWAK"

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

-- Indexed changes. Each is in exactly one slab that is no part of a keyframe. Slabs may overlap in
-- time, and never change but for their stage.
CREATE TABLE slabs (
    id INTEGER PRIMARY KEY,                      -- Never used again.
    keyframe INTEGER NOT NULL,                   -- The one that it is a part of, or 0.
    stage INTEGER NOT NULL,                      -- 0 open, 1 stray, 2 closed, 3 settled, 4 remnant.
    generation INTEGER NOT NULL,                 -- Its versions were all in slabs up to this id.
    min_time INTEGER NOT NULL,
    max_time INTEGER NOT NULL,
    min_log_time INTEGER NOT NULL,
    max_log_time INTEGER NOT NULL,
    count INTEGER NOT NULL,
    size INTEGER NOT NULL,                       -- Of its values, as they were written.
    fingerprint INTEGER NOT NULL,
    features INTEGER NOT NULL,
    blocks INTEGER NOT NULL,
    columns INTEGER NOT NULL,
    buckets INTEGER NOT NULL,
    bytes INTEGER NOT NULL
);
CREATE INDEX slabs_by_time ON slabs (keyframe, max_time, min_time);
CREATE INDEX slabs_by_generation ON slabs (keyframe, generation, max_time);
CREATE INDEX unsettled_slabs ON slabs (stage, max_time) WHERE stage < 3;

-- The bytes of slabs, 4,040 in each row but a slab's last. id = slab * 2^24 + n.
CREATE TABLE chunks (
    id INTEGER PRIMARY KEY,
    data BLOB NOT NULL
);

-- Copies of the state, which spare reading the slabs before them.
CREATE TABLE keyframes (
    id INTEGER NOT NULL,
    time INTEGER PRIMARY KEY,
    seen INTEGER NOT NULL,                       -- It was made from the generations up to this,
    log_time INTEGER NOT NULL,                   -- holds from this log time on,
    floor INTEGER NOT NULL,                      -- leaves out versions before this, as expired,
    marks_seen INTEGER NOT NULL,                 -- and allows for the tombstones up to this.
    count INTEGER NOT NULL
);

-- The corrected versions that their slab does not mark, with the log time of the correction.
CREATE TABLE corrections (
    time INTEGER NOT NULL,
    partition INTEGER NOT NULL,
    offset INTEGER NOT NULL,
    log_time INTEGER NOT NULL,
    PRIMARY KEY (time, partition, offset)
) WITHOUT ROWID;

-- The same for many versions in a row, which were corrected at one log time. Ranges may overlap, and
-- may name versions that are gone. This table may be absent while the fact `corrected_span` is 0.
CREATE TABLE corrected_ranges (
    max_time INTEGER NOT NULL,
    partition INTEGER NOT NULL,
    first_offset INTEGER NOT NULL,
    end_offset INTEGER NOT NULL,
    min_time INTEGER NOT NULL,
    log_time INTEGER NOT NULL,
    PRIMARY KEY (max_time, partition, first_offset, end_offset, min_time, log_time)
) WITHOUT ROWID;

-- Every indexed record that is no change. kind: 1 delete, 2 clear, 3 records lost, 4 records
-- compacted, 5 undecodable, 7 erasure.
CREATE TABLE marks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind INTEGER NOT NULL,
    partition INTEGER NOT NULL,
    offset INTEGER NOT NULL,
    time INTEGER NOT NULL,
    late INTEGER NOT NULL,                       -- A delete that came after a later keyframe.
    key BLOB,
    value BLOB,
    UNIQUE (partition, offset)
);
CREATE INDEX marks_by_time ON marks (kind, time);
CREATE INDEX deletes_by_id ON marks (key, time) WHERE kind = 1;
CREATE INDEX late_deletes ON marks (id) WHERE late;
CREATE INDEX wipes ON marks (partition, offset, time) WHERE kind IN (2, 3);
