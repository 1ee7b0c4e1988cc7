/* Takes erased versions out of the files that the history cannot write anew. */
#ifndef GW_EXPORT_SCRUB_H
#define GW_EXPORT_SCRUB_H

#include "base/files.h"
#include "export/stamp.h"
#include "store/erasures.h"

/* Set the first three, and leave the rest zero. */
typedef struct {
    const char *directory, *draft;
    const gw_provenance *origin;

    gw_erasures erasures;
    /* Numbers for the files in which nothing is left to erase: from the last run, in order; and for
     * the next. They only spare the reading of those files. */
    gw_buffer were_clean, are_clean;
} gw_scrubber;

/* Takes the erasures that the type's history has read. */
gw_status gw_scrubber_open(gw_scrubber *scrubber, gw_type *type, gw_error *err);

/* Stands for the erasures that meet the span. 0 if there are none. */
uint64_t gw_scrubber_sum(const gw_scrubber *scrubber, int64_t from_ms, int64_t to_ms);

/* `sum` is that of the file's day. It removes a file that has no row left. */
gw_status gw_scrub(gw_scrubber *scrubber, const char *path, uint64_t sum, uint64_t *erased,
                   gw_error *err);

/* After every file has been seen. */
gw_status gw_scrubber_save(gw_scrubber *scrubber, gw_error *err);
void gw_scrubber_free(gw_scrubber *scrubber);

#endif
