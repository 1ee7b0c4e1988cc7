#include "base/json_yajl.h"

#include "base/text.h"

#include <stdlib.h>

/* With NULL, finds a free place. */
static void **place_of(gw_yajl *yajl, const void *block)
{
    for (size_t i = 0; i < GW_YAJL_BLOCKS; i++)
        if (yajl->blocks[i] == block) return &yajl->blocks[i];
    return NULL;
}

/* yajl would write through NULL, so a failure jumps out of it. Its structures may then be half
 * made, which is why the blocks are listed here. */
static void *resize(void *ctx, void *block, size_t size)
{
    gw_yajl *yajl = ctx;
    void **place = place_of(yajl, block);
    void *resized = place ? realloc(block, size) : NULL;
    if (!resized) longjmp(yajl->out_of_memory, 1);
    *place = resized;
    return resized;
}

static void *allocate(void *yajl, size_t size)
{
    return resize(yajl, NULL, size);
}

static void release(void *yajl, void *block)
{
    void **place = place_of(yajl, block);
    if (place) *place = NULL;
    free(block);
}

bool gw_yajl_open(gw_yajl *yajl, const yajl_callbacks *callbacks, void *ctx)
{
    memset((void *)yajl->blocks, 0, sizeof yajl->blocks);
    if (setjmp(yajl->out_of_memory)) return false;
    yajl->handle = yajl_alloc(callbacks, &(yajl_alloc_funcs){allocate, resize, release, yajl}, ctx);
    yajl_config(yajl->handle, yajl_allow_multiple_values, 1);
    yajl_config(yajl->handle, yajl_dont_validate_strings, 1);
    return true;
}

static void explain(gw_yajl *yajl, gw_error *err)
{
    unsigned char *message = yajl_get_error(yajl->handle, 0, NULL, 0);
    const char *colon = strchr((const char *)message, ':');
    gw_text cause = gw_text_trim(gw_text_of(colon ? colon + 1 : "bad syntax"));
    if (cause.size && cause.data[cause.size - 1] == '.') cause.size--;
    gw_error_set(err, GW_ERR_INVALID, "invalid JSON: %.*s", (int)cause.size, cause.data);
    yajl_free_error(yajl->handle, message);
}

bool gw_yajl_parse(gw_yajl *yajl, gw_text chunk, gw_error *err)
{
    if (setjmp(yajl->out_of_memory)) {
        (void)gw_fail_memory(err);
        return false;
    }
    const yajl_status status = yajl_parse(yajl->handle, (const uint8_t *)chunk.data, chunk.size);
    if (status == yajl_status_error) explain(yajl, err);
    return status == yajl_status_ok;
}

void gw_yajl_close(gw_yajl *yajl)
{
    for (size_t i = 0; i < GW_YAJL_BLOCKS; i++)
        free(yajl->blocks[i]);
}
