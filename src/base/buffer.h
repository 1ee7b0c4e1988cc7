/* Growing bytes and arrays. */
#ifndef GW_BASE_BUFFER_H
#define GW_BASE_BUFFER_H

#include "base/error.h"

#include <geowake/text.h>

/* Zero is empty. Running out of memory sets `failed` and makes later additions do nothing, so
 * that a caller checks once, at the end. */
typedef struct {
    uint8_t *data;
    size_t size, capacity;
    bool failed;
} gw_buffer;

bool gw_buffer_grow(gw_buffer *buffer, size_t more);
void gw_buffer_free(gw_buffer *buffer);
void gw_buffer_printf(gw_buffer *buffer, const char *format, ...) GW_PRINTF(2);

/* Before a local variable: `release` gets its address when its block is left, by any way. */
#define GW_SCOPED(release) __attribute__((cleanup(release)))

/* Room for `more` bytes at the end, or NULL. The caller adds to `size` what it uses. */
static inline uint8_t *gw_buffer_reserve(gw_buffer *buffer, size_t more)
{
    if (more >= buffer->capacity - buffer->size && !gw_buffer_grow(buffer, more)) return NULL;
    return buffer->data + buffer->size;
}

static inline void gw_buffer_add(gw_buffer *buffer, const void *data, size_t size)
{
    uint8_t *room = size ? gw_buffer_reserve(buffer, size) : NULL;
    if (!room) return;
    memcpy(room, data, size);
    buffer->size += size;
}

static inline void gw_buffer_add_char(gw_buffer *buffer, char c)
{
    gw_buffer_add(buffer, &c, 1);
}

static inline void gw_buffer_add_string(gw_buffer *buffer, const char *string)
{
    gw_buffer_add(buffer, string, strlen(string));
}

static inline void gw_buffer_clear(gw_buffer *buffer)
{
    buffer->size = 0;
    buffer->failed = false;
}

static inline gw_bytes gw_buffer_bytes(const gw_buffer *buffer)
{
    return (gw_bytes){buffer->data, buffer->size};
}

static inline gw_text gw_buffer_text(const gw_buffer *buffer)
{
    return (gw_text){buffer->data ? (const char *)buffer->data : "", buffer->size};
}

/* The contents with a NUL after them; NULL if the buffer has failed. */
const char *gw_buffer_string(gw_buffer *buffer);

static inline gw_status gw_buffer_status(const gw_buffer *buffer, gw_error *err)
{
    return buffer->failed ? gw_fail_memory(err) : GW_OK;
}

bool gw_array_grow(void *items_address, size_t *capacity, size_t needed, size_t item_size);

/* Makes the malloc'ed array `items` hold `needed` items. False, with no change, if it cannot. */
#define GW_RESERVE(items, capacity, needed)                                                        \
    ((needed) <= (capacity) || gw_array_grow(&(items), &(capacity), (needed), sizeof *(items)))

#define GW_COUNT_OF(array) (sizeof(array) / sizeof *(array))

#endif
