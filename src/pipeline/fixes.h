/* For stages that follow moving features: a record of any source as such a feature's version. */
#ifndef GW_PIPELINE_FIXES_H
#define GW_PIPELINE_FIXES_H

#include "pipeline/stage.h"

/* From the stage's fields `attributes`, `crs` and `expire`. NULL if the messages come from a type
 * and none of these is given, or after an error. Free it. */
gw_schema *gw_config_record_schema(gw_config config);

/* Zero is ready. */
typedef struct {
    gw_arena *arena;
    gw_value *values;
    size_t capacity;
    gw_buffer packed;
} gw_fix_maker;

void gw_fix_maker_free(gw_fix_maker *maker);

/* Checks a message's id, and gives it with a NUL after it. Call this first for each message: it,
 * and the fix, last until the next call. */
gw_status gw_fix_maker_id(gw_fix_maker *maker, const gw_message *message, const char **id,
                          gw_error *err);

gw_status gw_fix_make(gw_fix_maker *maker, const gw_schema *schema, const gw_message *message,
                      const char *id, gw_feature *fix, gw_error *err);

/* As in a type: after a time in the future, every true one would be late. */
static inline int64_t gw_message_fix_time(const gw_message *message)
{
    return message->time_ms < message->log_time_ms ? message->time_ms : message->log_time_ms;
}

/* See leg/segment.h. */
bool gw_message_starts_segment(const gw_message *message);

/* A partition that has caught up may yet give records that are this old. */
enum { GW_LEEWAY_MS = 1000 };

/* The log time up to which every partition has been read, given that of each one's last record. */
int64_t gw_progress_reached(const gw_progress *progress, const int64_t *read_ms);

#endif
