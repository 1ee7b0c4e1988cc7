/* From the bytes of a topic's record, or a file's line, to a message. */
#ifndef GW_PIPELINE_PAYLOAD_H
#define GW_PIPELINE_PAYLOAD_H

#include "pipeline/stage.h"

#define GW_PAYLOAD_FIELDS "format max_size crs"

typedef enum {
    GW_PAYLOAD_JSON,
    GW_PAYLOAD_GEOJSON,
    GW_PAYLOAD_TEXT,
    GW_PAYLOAD_BYTES,
    GW_PAYLOAD_ROWS /* The source decodes them itself. */
} gw_payload_format;

typedef struct {
    bool takes_rows; /* Set it before gw_payloads_read. */
    gw_payload_format format;
    size_t max_size;
    gw_crs crs;    /* Nameless unless it was given. */
    gw_crs stated; /* By the Feature at hand. */
    gw_json_values values, keys;
    gw_value key;
    gw_member whole, *fields;
    size_t capacity;
} gw_payloads;

/* Leaves `crs` as it is if the field is absent. */
void gw_config_crs(gw_config config, gw_crs *crs);

void gw_payloads_read(gw_config source, gw_payloads *payloads);
void gw_payloads_free(gw_payloads *payloads);

/* Completes a message that has its key, payload, place and times. */
gw_status gw_payloads_decode(gw_payloads *payloads, gw_message *message, gw_error *err);
gw_status gw_payloads_check_size(const gw_payloads *payloads, const gw_message *message,
                                 gw_error *err);

/* Gives a message to the pipeline, or to its dead letters if `decoded` says why in `err`. */
gw_status gw_payloads_pass_on(gw_pipeline *pipeline, const gw_message *message, gw_status decoded,
                              gw_error *err);

/* Both of those steps. */
static inline gw_status gw_payloads_take(gw_payloads *payloads, gw_pipeline *pipeline,
                                         gw_message *message, gw_error *err)
{
    return gw_payloads_pass_on(pipeline, message, gw_payloads_decode(payloads, message, err), err);
}

#endif
