/* A JSON record that only wraps the rows, as in `{"header": {...}, "entity": [{...}, {...}]}`. */
#ifndef GW_FORMAT_JSON_ENVELOPE_H
#define GW_FORMAT_JSON_ENVELOPE_H

#include "format/reader.h"

/* If the record has no position of its own, its only array of objects that have. Otherwise NULL. */
const gw_json *gw_json_wrapped_rows(const gw_json *record, const gw_reader_options *options);

/* What a path with dots leads to, or NULL. */
const gw_json *gw_json_follow(const gw_json *value, const char *path);

#endif
