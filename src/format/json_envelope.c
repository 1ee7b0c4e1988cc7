#include "format/json_envelope.h"

#include "base/text.h"

#include <stdlib.h>

/* Some rows may lack a position, the first among them. */
enum { ITEMS_TRIED = 1000 };

const gw_json *gw_json_follow(const gw_json *value, const char *path)
{
    const gw_json *found = NULL;
    long index = 0;
    for (const gw_json *child = value->first; child && !found; child = child->next, index++) {
        char *after = NULL;
        if (value->kind == GW_JSON_ARRAY &&
            (!gw_is_digit(*path) || strtol(path, &after, 10) != index))
            continue;
        const size_t size = after ? (size_t)(after - path) : child->key.size;
        if (!after && (strlen(path) < size || memcmp(path, child->key.data, size) != 0)) continue;
        found = !path[size]         ? child
                : path[size] == '.' ? gw_json_follow(child, path + size + 1)
                                    : NULL;
    }
    return found;
}

static bool has_key_of_position(const gw_json *object, const gw_reader_options *options)
{
    if (object->kind != GW_JSON_OBJECT) return false;
    for (const gw_json *member = object->first; member; member = member->next) {
        const bool holds_rows =
            member->kind == GW_JSON_ARRAY && member->count && member->first->kind == GW_JSON_OBJECT;
        if (!holds_rows &&
            (options->names_position(member->key) || has_key_of_position(member, options)))
            return true;
    }
    return false;
}

/* The caller's paths may name a position: two numbers, or a geometry. */
static bool has_position(const gw_json *object, const gw_reader_options *options)
{
    size_t axes = 0;
    for (size_t i = 0; i < options->path_count; i++) {
        const gw_json *value = gw_json_follow(object, options->paths[i]);
        if (!value) continue;
        axes += gw_real_parse(value->text, &(double){0});
        if (axes == 2 || gw_json_get(value, "coordinates") ||
            (value->text.size && value->text.data[value->text.size - 1] == ')'))
            return true;
    }
    return has_key_of_position(object, options);
}

static bool holds_rows(const gw_json *array, const gw_reader_options *options)
{
    const gw_json *item = array->first;
    for (int i = 0; i < ITEMS_TRIED && item && item->kind == GW_JSON_OBJECT; i++, item = item->next)
        if (has_position(item, options)) return true;
    return false;
}

/* Counts the arrays of objects in it. With `options`, only those that have positions. */
static size_t count_arrays(const gw_json *object, const gw_reader_options *options,
                           const gw_json **last)
{
    size_t count = 0;
    for (const gw_json *member = object->first; member; member = member->next)
        if (member->kind == GW_JSON_OBJECT)
            count += count_arrays(member, options, last);
        else if (member->count && member->first->kind == GW_JSON_OBJECT &&
                 (!options || holds_rows(member, options)))
            count++, *last = member;
    return count;
}

const gw_json *gw_json_wrapped_rows(const gw_json *record, const gw_reader_options *options)
{
    const gw_json *array;
    /* The first test is the quickest, and most records fail it. */
    if (!options->names_position || record->kind != GW_JSON_OBJECT ||
        !count_arrays(record, NULL, &array) || has_position(record, options))
        return NULL;
    return count_arrays(record, options, &array) == 1 ? array : NULL;
}
