/* yajl, made to survive a failed allocation: it checks none of its own. */
#ifndef GW_BASE_JSON_YAJL_H
#define GW_BASE_JSON_YAJL_H

#include "base/error.h"

#include <geowake/text.h>

#include <yajl/yajl_parse.h>

#include <setjmp.h>

enum { GW_YAJL_BLOCKS = 16 }; /* yajl 2 holds up to 8. */

/* Do not move one that is open. */
typedef struct {
    yajl_handle handle;
    void *blocks[GW_YAJL_BLOCKS];
    jmp_buf out_of_memory;
} gw_yajl;

/* It takes any number of values, and leaves UTF-8 unchecked. False if memory has run out. Close it
 * either way. */
bool gw_yajl_open(gw_yajl *yajl, const yajl_callbacks *callbacks, void *ctx);

/* Fills in `err`, unless a callback stopped it. After false, the parser can only be closed. */
bool gw_yajl_parse(gw_yajl *yajl, gw_text chunk, gw_error *err);

void gw_yajl_close(gw_yajl *yajl);

#endif
