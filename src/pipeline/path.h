/* Names a value in a message: `speed`, `gps.fix[0]`, or `$id`, `$key`, `$time`, `$partition`,
 * `$offset`, `$geometry`. */
#ifndef GW_PIPELINE_PATH_H
#define GW_PIPELINE_PATH_H

#include "pipeline/stage.h"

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

/* The attribute that it names or leads into, or -1. */
int gw_field_path_attribute(const gw_field_path *path, const gw_schema *schema);

/* Never NULL: a value that is missing is null. It lasts until the next call on this path. */
const gw_value *gw_field_path_get(gw_field_path *path, const gw_message *message);

/* The start of a stage that reads paths in one record at a time, and remembers nothing. */
typedef struct {
    gw_stage stage;
    gw_arena *arena; /* For one record. */
    /* Private. */
    gw_field_path *paths; /* Those that are still to be judged. */
    bool reads_fields, reads_bare_value;
    size_t records;
} gw_path_stage;

/* `stage` has `push`, and a `close` that frees the arena. */
gw_path_stage gw_path_stage_of(gw_stage stage);

/* A misspelt path gives nulls, which are otherwise no fault. So once the stage has seen enough
 * records, it names those that it never found, each under its `field` unless that is NULL. Takes a
 * NULL path. */
void gw_path_stage_add(gw_path_stage *self, gw_field_path *path, const char *field);

/* Starts on a record. Fails if the paths name its fields, and it is no JSON object. */
gw_status gw_path_stage_take(gw_path_stage *self, const gw_message *message, gw_error *err);

#endif
