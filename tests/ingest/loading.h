/* Each test loads into the type `t` of a store of its own, and reads it back as CSV. */
#ifndef TESTS_INGEST_LOADING_H
#define TESTS_INGEST_LOADING_H

#include "support/stores.h"

/* Of the last load. Each notice ends in a newline, and each rejected row too. */
extern gw_ingest_report report;
extern const char *told, *rejects;

gw_store *test_store(void);

gw_status load_inputs(const gw_ingest_input *inputs, size_t count, gw_ingest_options options);
gw_status load_path(const char *path, gw_ingest_options options);

/* What follows the text or path sets gw_ingest_options: `.id = "MMSI"`, or 0. */
#define LOAD_PATH(path, ...) load_path((path), (gw_ingest_options){__VA_ARGS__})
#define LOAD(text, ...) LOAD_PATH(scratch_file("input", (text)), __VA_ARGS__)

void create_type(const char *spec, const char *time_attribute);
void drop_type(void);
bool type_exists(void);
const char *spec(void);

/* The newest state, in the order of the ids. */
const char *state_as(gw_output_format format, const char *columns);

/* The same as CSV, without the header. */
const char *rows(const char *columns);

/* `at` may be NULL for the present, and `box` too. */
uint64_t count_at(const char *at, const gw_box *box);

#endif
