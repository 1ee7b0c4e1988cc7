/* KML's placemarks. One with a `gx:Track` is a track, and any other is a feature of its own. A
 * track lists all its times and then all its positions, so a placemark is read whole. */
#include "format/xml_reader.h"

#include "base/arena.h"
#include "base/text.h"
#include "format/kml_shape.h"

#include <stdlib.h>

enum { MAX_PLACEMARK_SIZE = 512 << 20 };

typedef enum {
    OTHER, /* Styles, views and the like, and all that is in them. */
    PLACEMARK,
    WRAPPER,
    DATA,
    ARRAY,
    TRACK,
    POINT,
    LINE,
    OUTER_RING,
    INNER_RING
} element;

typedef struct {
    const char *name, *text;
    uint64_t line;
} entry;

typedef struct {
    entry *items;
    size_t count, capacity;
} entry_list;

typedef struct {
    int placemark_depth; /* 0 outside one. */
    uint64_t line;
    element open[GW_MAX_XML_DEPTH + 1];
    const char *data_name;
    bool in_track, joins_tracks;
    gw_arena *arena;
    size_t size;
    /* In the last three, an entry with no text ends a track. */
    entry_list fields, times, positions, values;
    gw_kml_part *parts;
    size_t part_count, part_capacity;
    gw_buffer wkt;
} kml_reader;

static void free_kml(void *own)
{
    kml_reader *kml = own;
    gw_arena_free(kml->arena);
    free(kml->fields.items);
    free(kml->times.items);
    free(kml->positions.items);
    free(kml->values.items);
    free(kml->parts);
    gw_buffer_free(&kml->wkt);
}

static gw_status keep(kml_reader *kml, gw_text text, const char **kept, gw_error *err)
{
    kml->size += text.size + sizeof(entry);
    if (kml->size > MAX_PLACEMARK_SIZE)
        return gw_fail_line(kml->line, err, "the placemark holds more than %d MiB",
                            MAX_PLACEMARK_SIZE >> 20);
    *kept = gw_arena_copy_bytes(kml->arena, text.data, text.size);
    return *kept ? GW_OK : gw_fail_memory(err);
}

static gw_status add_entry(gw_xml *xml, entry_list *list, const char *name, const gw_text *text,
                           gw_error *err)
{
    if (!GW_RESERVE(list->items, list->capacity, list->count + 1)) return gw_fail_memory(err);
    entry *added = &list->items[list->count++];
    *added = (entry){.name = name, .line = xml->line};
    const char *unused;
    return keep(xml->own, text ? *text : gw_text_of(""), text ? &added->text : &unused, err);
}

static element element_of(const char *name, element parent)
{
    static const struct {
        const char *name;
        element kind;
    } elements[] = {
        {"MultiGeometry", WRAPPER},     {"MultiTrack", WRAPPER}, {"Polygon", WRAPPER},
        {"TimeStamp", WRAPPER},         {"TimeSpan", WRAPPER},   {"ExtendedData", WRAPPER},
        {"SchemaData", WRAPPER},        {"Data", DATA},          {"SimpleData", DATA},
        {"SimpleArrayData", ARRAY},     {"Track", TRACK},        {"Point", POINT},
        {"LineString", LINE},           {"LinearRing", LINE},    {"outerBoundaryIs", OUTER_RING},
        {"innerBoundaryIs", INNER_RING}};
    if (parent >= OUTER_RING && gw_xml_is(name, "LinearRing")) return parent;
    for (size_t i = 0; parent != OTHER && i < GW_COUNT_OF(elements); i++)
        if (gw_xml_is(name, elements[i].name)) return elements[i].kind;
    return OTHER;
}

static gw_status start_kml(gw_xml *xml, const char *name, const char **attributes, gw_error *err)
{
    kml_reader *kml = xml->own;
    if (!kml->placemark_depth) {
        if (!gw_xml_is(name, "Placemark")) return GW_OK;
        if (!kml->arena && !(kml->arena = gw_arena_new())) return gw_fail_memory(err);
        kml->open[kml->placemark_depth = xml->depth] = PLACEMARK;
        kml->line = xml->line;
        return GW_OK;
    }
    element kind = element_of(name, kml->open[xml->depth - 1]);
    if (kind == TRACK && kml->in_track) kind = OTHER;
    kml->open[xml->depth] = kind;
    kml->in_track |= kind == TRACK;
    if (kind != DATA && kind != ARRAY) return GW_OK;
    const char *given = gw_xml_attribute(attributes, "name");
    return keep(kml, gw_text_of(*given ? given : "data"), &kml->data_name, err);
}

static gw_status add_fields(gw_xml *xml, gw_error *err)
{
    const entry_list *fields = &((kml_reader *)xml->own)->fields;
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < fields->count; i++)
        status = gw_xml_add(xml, fields->items[i].name, gw_text_of(fields->items[i].text), err);
    return status;
}

/* A lone point's altitude is an attribute, as in GPX. */
static gw_status add_point(gw_xml *xml, const char *text, const char **fault, gw_error *err)
{
    gw_buffer *wkt = &((kml_reader *)xml->own)->wkt;
    gw_text tuple[3];
    const char *rest = text;
    if (!gw_kml_take_tuple(&rest, false, tuple)) {
        *fault = "expected a longitude, a latitude and perhaps an altitude";
        return gw_xml_add(xml, NULL, gw_text_of(text), err);
    }
    gw_buffer_clear(wkt);
    gw_buffer_printf(wkt, "POINT (%.*s %.*s)", (int)tuple[0].size, tuple[0].data,
                     (int)tuple[1].size, tuple[1].data);
    if (wkt->failed) return gw_fail_memory(err);
    const gw_status status = gw_xml_add(xml, NULL, gw_buffer_text(wkt), err);
    return status == GW_OK && tuple[2].size ? gw_xml_add(xml, "ele", tuple[2], err) : status;
}

static gw_status pass_on_place(gw_xml *xml, gw_error *err)
{
    kml_reader *kml = xml->own;
    const char *fault = NULL;
    gw_track_rows_begin_point(&xml->rows, kml->line);
    gw_status status = add_fields(xml, err);
    if (status == GW_OK && kml->part_count == 1 && kml->parts->kind == GW_KML_POINT) {
        status = add_point(xml, kml->parts->coordinates, &fault, err);
    } else if (status == GW_OK && kml->part_count) {
        gw_buffer_clear(&kml->wkt);
        if (!gw_kml_add_wkt(&kml->wkt, kml->parts, kml->part_count))
            fault = "expected tuples of longitude, latitude and perhaps altitude";
        status = kml->wkt.failed ? gw_fail_memory(err)
                                 : gw_xml_add(xml, NULL, gw_buffer_text(&kml->wkt), err);
    }
    return status == GW_OK ? gw_track_rows_end_point(&xml->rows, "placemark", fault, err) : status;
}

/* How many of a track's entries, from this one, belong to one list. */
static size_t run_length(const entry *first)
{
    size_t count = 0;
    while (first[count].text && first[count].name == first->name)
        count++;
    return count;
}

/* Moves the three past one track. */
static gw_status pass_on_track(gw_xml *xml, const entry **times, const entry **positions,
                               const entry **values, gw_error *err)
{
    const size_t count = run_length(*positions), time_count = run_length(*times);
    if (time_count && time_count != count)
        return gw_fail_line((*times)->line, err, "the track has %zu times, but %zu positions",
                            time_count, count);
    const entry *arrays[GW_MAX_POINT_VALUES];
    size_t array_count = 0;
    for (size_t length; (length = run_length(*values)); *values += length) {
        if (array_count == GW_COUNT_OF(arrays))
            return gw_fail_line((*values)->line, err, "a point has more than %d values",
                                GW_MAX_POINT_VALUES);
        if (length == count)
            arrays[array_count++] = *values;
        else
            gw_notify(&xml->rows.options.notifier,
                      "Left out '%.60s' (%s, line %llu): it has %zu values for %zu positions.",
                      (*values)->name, xml->rows.options.name, (unsigned long long)(*values)->line,
                      length, count);
    }
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < count; i++) {
        const char *fault = NULL, *position = (*positions)[i].text;
        gw_track_rows_begin_point(&xml->rows, xml->line = (*positions)[i].line);
        if (time_count && *(*times)[i].text)
            status = gw_xml_add(xml, "time", gw_text_of((*times)[i].text), err);
        if (status == GW_OK && *position) status = add_point(xml, position, &fault, err);
        for (size_t j = 0; status == GW_OK && j < array_count; j++)
            if (*arrays[j][i].text)
                status = gw_xml_add(xml, arrays[j]->name, gw_text_of(arrays[j][i].text), err);
        if (status == GW_OK) status = gw_track_rows_end_point(&xml->rows, NULL, fault, err);
    }
    *times += time_count + 1, *positions += count + 1, *values += 1;
    return status;
}

static gw_status pass_on_tracks(gw_xml *xml, gw_error *err)
{
    const kml_reader *kml = xml->own;
    const entry *times = kml->times.items, *positions = kml->positions.items;
    const entry *values = kml->values.items, *end = positions + kml->positions.count;
    gw_track_rows_begin_group(&xml->rows, "track");
    gw_status status = add_fields(xml, err);
    while (status == GW_OK && positions < end) {
        if (!kml->joins_tracks) gw_track_rows_begin_segment(&xml->rows);
        status = pass_on_track(xml, &times, &positions, &values, err);
    }
    return status == GW_OK ? gw_track_rows_end_group(&xml->rows, err) : status;
}

static gw_status end_placemark(gw_xml *xml, gw_error *err)
{
    kml_reader *kml = xml->own;
    xml->line = kml->line;
    gw_status status = kml->positions.count ? pass_on_tracks(xml, err) : GW_OK;
    if (status == GW_OK && (kml->part_count || !kml->positions.count))
        status = pass_on_place(xml, err);
    kml->fields.count = kml->times.count = kml->positions.count = kml->values.count = 0;
    kml->part_count = kml->size = 0;
    kml->placemark_depth = 0;
    kml->joins_tracks = false;
    gw_arena_reset(kml->arena);
    return status;
}

static gw_status end_in_track(gw_xml *xml, const char *name, gw_text text, gw_error *err)
{
    kml_reader *kml = xml->own;
    const element parent = kml->open[xml->depth - 1];
    if (parent == TRACK && gw_xml_is(name, "when"))
        return add_entry(xml, &kml->times, NULL, &text, err);
    if (parent == TRACK && gw_xml_is(name, "coord"))
        return add_entry(xml, &kml->positions, NULL, &text, err);
    if (parent == ARRAY && gw_xml_is(name, "value"))
        return add_entry(xml, &kml->values, kml->data_name, &text, err);
    if (kml->open[xml->depth] != TRACK) return GW_OK;
    kml->in_track = false;
    gw_status status = add_entry(xml, &kml->times, NULL, NULL, err);
    if (status == GW_OK) status = add_entry(xml, &kml->positions, NULL, NULL, err);
    return status == GW_OK ? add_entry(xml, &kml->values, NULL, NULL, err) : status;
}

static const char *field_name(const kml_reader *kml, const char *name, element parent)
{
    static const char *const names[][2] = {{"name", "name"},       {"description", "description"},
                                           {"address", "address"}, {"when", "time"},
                                           {"begin", "begin"},     {"end", "end"}};
    if (gw_xml_is(name, parent == DATA ? "value" : "SimpleData")) return kml->data_name;
    for (size_t i = 0; parent <= WRAPPER && i < GW_COUNT_OF(names); i++)
        if (gw_xml_is(name, names[i][0])) return names[i][1];
    return NULL;
}

static gw_status end_kml(gw_xml *xml, const char *name, gw_text text, gw_error *err)
{
    kml_reader *kml = xml->own;
    if (!kml->placemark_depth) return GW_OK;
    if (xml->depth == kml->placemark_depth) return end_placemark(xml, err);
    if (kml->in_track) return end_in_track(xml, name, text, err);
    const element parent = kml->open[xml->depth - 1];
    if (parent == OTHER || !text.size) return GW_OK;
    if (parent >= POINT && gw_xml_is(name, "coordinates")) {
        if (!GW_RESERVE(kml->parts, kml->part_capacity, kml->part_count + 1))
            return gw_fail_memory(err);
        gw_kml_part *part = &kml->parts[kml->part_count++];
        part->kind = (gw_kml_part_kind)(GW_KML_POINT + (parent - POINT));
        return keep(kml, text, &part->coordinates, err);
    }
    if (gw_xml_is(name, "interpolate"))
        kml->joins_tracks = gw_text_is(text, "1") || gw_text_is(text, "true");
    const char *field = field_name(kml, name, parent);
    return field ? add_entry(xml, &kml->fields, field, &text, err) : GW_OK;
}

const gw_xml_format gw_kml_format = {"kml", sizeof(kml_reader), start_kml, end_kml, free_kml};
