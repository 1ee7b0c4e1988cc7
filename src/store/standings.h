/* How each id of a type stands: its current version's time and label, and whether a delete or a
 * clear has removed that version; and over which span of time it has had each label. Nothing is
 * hidden here, and nothing expires. */
#ifndef GW_STORE_STANDINGS_H
#define GW_STORE_STANDINGS_H

#include "base/text_set.h"
#include "wire/update.h"

/* Zero is an id that was never written. */
typedef struct {
    bool exists;
    int64_t time_ms;
    gw_text label;    /* That of a removed feature too. */
    bool is_in_doubt; /* Its last version may have been among lost records. */
} gw_standing;

/* Zero is empty. */
typedef struct {
    gw_text_set ids, labels;
    struct gw_last_version *versions; /* By id. */
    size_t version_capacity;
    struct gw_removal *removals;
    size_t removal_count, removal_capacity;
    struct gw_label_span *spans;
    size_t span_count, span_capacity;
    uint32_t clears[GW_MAX_PARTITIONS], sweeps; /* Lists of removals. */
    uint32_t gaps[GW_MAX_PARTITIONS];           /* Those of them that are lost records. */
    bool has_gap;
} gw_standings;

/* A gw_update_sink. Updates may come twice and in any order, but for a removal, which must come
 * before the changes that follow it in the log. They cannot forget what an erasure removes, and
 * only err on the side of its labels. */
gw_status gw_standings_take(const gw_update *updates, size_t count, void *standings, gw_error *err);

/* False, with a standing that is zero but for its doubt, if no version of `id` was taken. The label
 * lasts until the next update. */
bool gw_standings_find(const gw_standings *standings, gw_text id, gw_standing *standing);

typedef bool gw_label_fn(gw_text label, void *ctx);

/* Whether `accepts` the label of every labelled feature that exists. */
bool gw_standings_all_labels(const gw_standings *standings, gw_label_fn *accepts, void *ctx);

/* Whether `accepts` each label that versions of `id` have both at or before `to_ms`, and at or
 * after `from_ms`, in the two standings together. */
bool gw_standings_labels_in(const gw_standings *some, const gw_standings *more, gw_text id,
                            int64_t from_ms, int64_t to_ms, gw_label_fn *accepts, void *ctx);

/* Leaves them empty. */
void gw_standings_free(gw_standings *standings);

#endif
