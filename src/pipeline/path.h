/* Names a value in a message: `speed`, `gps.fix[0]`, or `$id`, `$key`, `$time`, `$partition`,
 * `$offset`, `$geometry`. */
#ifndef GW_PIPELINE_PATH_H
#define GW_PIPELINE_PATH_H

#include "pipeline/config.h"
#include "pipeline/message.h"

typedef struct gw_field_path gw_field_path;

/* NULL if the field is absent or at fault. The path lasts as long as the pipeline. */
gw_field_path *gw_config_field_path(gw_config config);

/* The same for `text`, which is at `config`. */
gw_field_path *gw_field_path_new(gw_config config, const char *text);

const char *gw_field_path_text(const gw_field_path *path);

/* Whether it is `$id`. */
bool gw_field_path_is_id(const gw_field_path *path);

/* Whether it needs none of a message's fields, so that it suits a delete too. */
bool gw_field_path_is_outside_fields(const gw_field_path *path);

/* What a stage's paths read. With fields by name and never GW_VALUE_FIELD, it needs an object. */
enum { GW_READS_FIELDS = 1, GW_READS_BARE_VALUE = 2 };
unsigned gw_field_path_reads(const gw_field_path *path); /* Takes NULL. */

/* A misspelt path gives nulls, which are otherwise no fault. True, once, when a stage has seen
 * enough records to name the paths that never had a value. Zero is ready. */
typedef struct {
    size_t records;
    bool is_past;
} gw_path_trial;
bool gw_path_trial_ends(gw_path_trial *trial, bool source_has_ended);

/* Never NULL: a value that is missing is null. It lasts until the next call on this path. */
const gw_value *gw_field_path_get(gw_field_path *path, const gw_message *message);

#endif
