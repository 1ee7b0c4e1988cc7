/* A user's function in a child process that speaks JSON lines. It is killed when it passes its
 * deadline or memory limit, and started again for the next call. */
#ifndef GW_PIPELINE_SCRIPT_H
#define GW_PIPELINE_SCRIPT_H

#include "pipeline/config.h"

typedef struct gw_script gw_script;

/* Reads {"javascript" or "python": CODE or {"file": PATH}, or "command": [PROGRAM, ...];
 * "function", "timeout", "memory"}. Without "function", the one called `function` is taken, or else
 * the only one. NULL if the field is absent or at fault. */
gw_script *gw_config_script(gw_config config, const char *function);

/* Starts the child. Fails if the code does not load. */
gw_status gw_script_open(gw_script *script, gw_error *err);

/* Takes NULL. */
void gw_script_close(gw_script *script);

/* `arguments` is a JSON array on one line; a command reads that line, and answers with one. The
 * result is JSON, lent until the next call. GW_ERR_INVALID if this call threw or was killed,
 * and GW_ERR_UNAVAILABLE if it asks to be tried again. */
gw_status gw_script_call(gw_script *script, gw_text arguments, gw_text *result, gw_error *err);

/* The same in two halves, so that many calls share a trip. Results come in order. */
void gw_script_send(gw_script *script, gw_text line);
gw_status gw_script_receive(gw_script *script, gw_text *result, gw_error *err);

bool gw_script_is_command(const gw_script *script);

#endif
