/* A view holds only each feature's current version. When that is erased, the one that shows in its
 * place has to be read again. */
#ifndef GW_STORE_UNCOVERED_H
#define GW_STORE_UNCOVERED_H

#include "base/text_set.h"
#include "wire/erasure.h"

#include <geowake/view.h>

/* Zero is empty. */
typedef struct {
    gw_text_set ids;
    int64_t *before_ms; /* By id: what may show again is older than this. */
    size_t capacity;
} gw_uncovered;

void gw_uncovered_free(gw_uncovered *uncovered);

gw_status gw_view_note_erasure(gw_view *view, const gw_erasure *erasure, gw_error *err);

typedef enum {
    GW_FROM_HISTORY, /* It first catches up. */
    GW_FROM_TOPIC    /* Of Kafka, up to `until`. */
} gw_uncovering;

/* Gives the features noted so far the versions that they have there. The rest is as for
 * gw_view_adopt. After a failure they stay noted. */
gw_status gw_view_uncover(gw_view *view, gw_uncovering how, const gw_positions *until, bool heard,
                          gw_error *err);

#endif
