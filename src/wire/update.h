/* What a record means. schemas/record.md gives the format. */
#ifndef GW_WIRE_UPDATE_H
#define GW_WIRE_UPDATE_H

#include "base/text.h"
#include "feature/packed.h"
#include "wire/dialect.h"
#include "wire/erasure.h"
#include "wire/subset.h"

/* These numbers are stored. */
typedef enum {
    GW_UPDATE_CHANGE,
    GW_UPDATE_DELETE,
    GW_UPDATE_CLEAR,
    GW_UPDATE_LOST,
    GW_UPDATE_COMPACTED,
    GW_UPDATE_REJECTED,
    GW_UPDATE_NOTHING,
    GW_UPDATE_ERASURE
} gw_update_kind;

/* Clocks differ a little. A change whose event time is further ahead of its log time than this is
 * future-dated: that time is not believed. */
enum { GW_CLOCK_SKEW_MS = 1000 };

/* Borrows from its record. */
typedef struct {
    gw_update_kind kind;
    bool future_dated;
    gw_place place;
    int64_t time_ms;
    gw_bytes key, value;
    union {
        struct {             /* A change. */
            gw_bytes packed; /* Empty once the version is hidden from its reader. */
            gw_summary summary;
            gw_text label;
        };
        struct { /* A clear. */
            uint64_t clear_id;
            int copies;
            bool is_sweep; /* It also removes what other partitions took at earlier log times. */
        };
        int64_t hole_start_ms; /* Lost or compacted: the last log time before the hole. */
        gw_erasure erasure;    /* Its id is not the key. */
    };
} gw_update;

static inline bool gw_update_is_hidden(const gw_update *update)
{
    return update->kind == GW_UPDATE_CHANGE && update->packed.size == 0;
}

/* False for a hole, and for offsets that hold nothing. */
static inline bool gw_update_is_record(const gw_update *update)
{
    return update->kind != GW_UPDATE_LOST && update->kind != GW_UPDATE_COMPACTED &&
           update->kind != GW_UPDATE_NOTHING;
}

/* A sweep that stands for no record. */
static inline gw_update gw_sweep_at(int64_t log_time_ms)
{
    return (gw_update){.kind = GW_UPDATE_CLEAR,
                       .place.log_time_ms = log_time_ms,
                       .time_ms = log_time_ms,
                       .is_sweep = true};
}

/* Updates are handed on in batches of at most this many, which stay in the first-level cache. */
enum { GW_UPDATE_BATCH = 128 };

typedef struct {
    gw_status (*take)(const gw_update *updates, size_t count, void *ctx, gw_error *err);
    void *ctx;
} gw_update_sink;

/* Of two versions of a feature, whether the first gives way to the second. */
static inline bool gw_version_before(int64_t a_ms, const gw_place *a, int64_t b_ms,
                                     const gw_place *b)
{
    return a_ms != b_ms ? a_ms < b_ms : gw_place_before(a, b);
}

/* Decodes records of any revision of a type. For one thread at a time. */
typedef struct {
    const gw_schema *schema;
    /* Looks for a newer schema, when a record has a revision beyond the present one. */
    gw_status (*refresh)(void *ctx, const gw_schema **schema, gw_error *err);
    void *ctx;
    const gw_notifier *notifier; /* Hears why the first few records were rejected. May be NULL. */
    int reported;
    const gw_subset *subset; /* Only its copies of a clear will come. NULL: all. */
} gw_decoder;

enum { GW_REJECTIONS_REPORTED = 10 };

/* Makes sure that the decoder's schema is as new as `revision`, if there is such a revision. */
gw_status gw_decoder_reach(gw_decoder *decoder, int64_t revision, gw_error *err);

/* A record that cannot be decoded is no failure: it gives GW_UPDATE_REJECTED. */
gw_status gw_decode(gw_decoder *decoder, const gw_record *record, gw_update *update, gw_error *err);

/* From the start of a change's value. It is empty if there is none. */
gw_status gw_decode_label(gw_bytes head, gw_text *label, gw_error *err);

/* Gathers updates for a sink. Flush it before the bytes that they borrow go away. */
typedef struct {
    gw_update_sink sink;
    size_t count;
    gw_update updates[GW_UPDATE_BATCH];
} gw_batch;

static inline gw_status gw_batch_flush(gw_batch *batch, gw_error *err)
{
    const size_t count = batch->count;
    batch->count = 0;
    return count ? batch->sink.take(batch->updates, count, batch->sink.ctx, err) : GW_OK;
}

/* The place to make the next update in; gw_batch_keep adds it. */
static inline gw_update *gw_batch_next(gw_batch *batch)
{
    return &batch->updates[batch->count];
}

static inline gw_status gw_batch_keep(gw_batch *batch, gw_error *err)
{
    return ++batch->count == GW_UPDATE_BATCH ? gw_batch_flush(batch, err) : GW_OK;
}

/* Hands the records to `sink`, in batches. */
gw_status gw_decode_all(gw_decoder *decoder, const gw_record *records, size_t count,
                        gw_update_sink sink, gw_error *err);

gw_status gw_id_check(gw_text id, gw_error *err);

/* As Java's Kafka client chooses. */
int gw_partition_of(gw_bytes key, int partitions);

/* Each appends a record's value. */
gw_status gw_encode_change(const gw_schema *schema, const gw_value *values, size_t count,
                           gw_buffer *out, gw_error *err);
gw_status gw_encode_labelled(const gw_schema *schema, const gw_value *values, size_t count,
                             gw_text label, gw_buffer *out, gw_error *err);
void gw_encode_clear(uint64_t clear_id, int copies, gw_buffer *out);

/* Wraps a GeoMesa record that could not be read, to be tried again under a later schema. */
void gw_encode_unread(const gw_record *record, const char *reason, gw_buffer *out);

/* Gives the wrapped key and value. False if `value` is no such wrapping. */
bool gw_decode_unread(gw_bytes value, gw_record *record, gw_text *reason);

enum { GW_HOLE_VALUE_SIZE = 9 };
void gw_encode_hole(int64_t start_ms, uint8_t out[GW_HOLE_VALUE_SIZE]);

/* Not UTF-8, so no id equals them. */
#define GW_CLEAR_KEY ((gw_bytes){(const uint8_t *)"\377clear", 6})
#define GW_SWEEP_KEY ((gw_bytes){(const uint8_t *)"\377sweep", 6})
#define GW_UNREAD_KEY ((gw_bytes){(const uint8_t *)"\377unread", 7})
#define GW_SWEEP_VALUE ((gw_bytes){(const uint8_t *)"\x91\x02", 2})

#endif
