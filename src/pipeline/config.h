/* Reading a pipeline's definition. The first error is kept, with the name of its field
 * (`stages[1].window.size: ...`), and later calls do no harm, so a reader never has to check. */
#ifndef GW_PIPELINE_CONFIG_H
#define GW_PIPELINE_CONFIG_H

#include "base/json.h"

#include <geowake/filter.h>
#include <geowake/pipeline.h>

typedef struct {
    gw_pipeline *pipeline;
    gw_arena *arena; /* Holds the JSON and all that is read from it, as long as the pipeline. */
    const char *directory; /* Of the file. */
    /* Whether each message's id is known to stay in one partition at the stage being read. A stage
     * that gives messages other ids clears it. */
    bool ids_keep_partition;
    bool ids_never_repeat;   /* Likewise: each message is an event, with an id of its own. */
    bool gives_events;       /* The same, but a later message may replace one. */
    const char *source_type; /* If the messages at the stage being read come from a type. */
    bool has_ancestors;      /* The pipeline reads a type, and so may meet erasures. */
    gw_error error;
} gw_definition;

/* A field, which is absent if `json` is NULL. A JSON null counts as absent. */
typedef struct {
    gw_definition *definition;
    const gw_json *json, *parent;
    const char *key;
} gw_config;

gw_config gw_config_get(gw_config object, const char *key);

/* As gw_config_get, but the field must be there, and not blank. */
gw_config gw_config_need(gw_config object, const char *key);

/* Walks an array or object: for (e = gw_config_first(c); e.json; e = gw_config_next(e)). Anything
 * else is its own only item, so that one thing can stand for a list of one. */
gw_config gw_config_first(gw_config container);
gw_config gw_config_next(gw_config item);

/* Call it first on each object: if present, it must be one, with no field twice and none but the
 * `names`, which are separated by spaces. */
void gw_config_allow(gw_config object, const char *names);

/* As errors give it: `stages[1].window`. */
const char *gw_config_name(gw_config config);

void gw_config_fail(gw_config config, const char *format, ...) GW_PRINTF(2);
/* The same for the error of a call, unless that is a lack of memory and so no fault of the field.
 */
void gw_config_refuse(gw_config config, const gw_error *cause);

static inline bool gw_config_ok(gw_config config)
{
    return config.definition->error.status == GW_OK;
}

/* Each gives `otherwise` if the field is absent or at fault. */
const char *gw_config_string(gw_config config, const char *otherwise);
bool gw_config_boolean(gw_config config, bool otherwise);
/* A whole number, or text that spells one. */
int64_t gw_config_integer(gw_config config, int64_t least, int64_t most, int64_t otherwise);
/* Text with a unit, `30s`; or a whole number of `bare_unit_ms`, unless that is 0. Never negative.
 */
int64_t gw_config_duration(gw_config config, int64_t bare_unit_ms, int64_t otherwise);
/* Text with a unit, in metres. */
double gw_config_distance(gw_config config, double otherwise);
/* A number of bytes, or text such as `200KiB`. */
int64_t gw_config_size(gw_config config, int64_t otherwise);
/* The index among `choices`, which are separated by `|`, in any letter case. */
int gw_config_choice(gw_config config, const char *choices, int otherwise);

/* Each gives NULL if the field is absent or at fault. */
/* A file's name, taken from the directory of the definition. */
const char *gw_config_file(gw_config config);
/* The same, for a file that must be there. */
const char *gw_config_readable_file(gw_config config);
/* What that file holds, with no BOM. */
const char *gw_config_contents(gw_config file, size_t limit);
/* Text, {"file": PATH} or {"env": NAME}. No error quotes it. */
const char *gw_config_secret(gw_config config);
/* CQL as text or JSON. The caller frees it. */
gw_filter *gw_config_filter(gw_config config);
/* Zeroed memory that lasts as long as the pipeline. NULL also if an error has been kept. */
void *gw_config_alloc(gw_config config, size_t size);

#endif
