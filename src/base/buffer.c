#include "base/buffer.h"

#include "base/task.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool gw_array_grow(void *items_address, size_t *capacity, size_t needed, size_t item_size)
{
    size_t grown = *capacity < 8 ? 16 : *capacity * 2;
    if (grown < needed) grown = needed;
    void *items;
    memcpy(&items, items_address, sizeof items);
    items = reallocarray(items, grown, item_size);
    if (!items) return false;
    memcpy(items_address, &items, sizeof items);
    *capacity = grown;
    return true;
}

bool gw_buffer_grow(gw_buffer *buffer, size_t more)
{
    const size_t before = buffer->capacity;
    buffer->failed = buffer->failed || more >= SIZE_MAX / 2 ||
                     !GW_RESERVE(buffer->data, buffer->capacity, buffer->size + more + 1);
    if (buffer->failed) buffer->capacity = buffer->size; /* Sends every later addition here. */
    gw_task_count((int64_t)buffer->capacity - (int64_t)before);
    return !buffer->failed;
}

void gw_buffer_free(gw_buffer *buffer)
{
    if (buffer->capacity) gw_task_count(-(int64_t)buffer->capacity);
    free(buffer->data);
    *buffer = (gw_buffer){0};
}

void gw_buffer_printf(gw_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *room = (char *)gw_buffer_reserve(buffer, size);
    if (!room) return;
    va_start(arguments, format);
    vsnprintf(room, size + 1, format, arguments);
    va_end(arguments);
    buffer->size += size;
}

const char *gw_buffer_string(gw_buffer *buffer)
{
    uint8_t *end = gw_buffer_reserve(buffer, 0);
    if (!end) return NULL;
    *end = 0;
    return (const char *)buffer->data;
}
