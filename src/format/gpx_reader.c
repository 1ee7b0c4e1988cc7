/* Rows of GPX. A track is one moving feature, and each waypoint or route point is its own. */
#include "format/parser.h"

#include "base/arena.h"
#include "base/text.h"

#include <expat.h>

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_DEPTH = 64, MAX_CELLS = 256, NAMESPACE_END = ' ' };

typedef struct {
    gw_file_parser parser;
    gw_reader_options options;
    XML_Parser xml;
    gw_error failure;
    size_t unread;          /* Bytes fed since expat last reported anything. */
    int depth, point_depth; /* The second is 0 outside a point. */
    bool is_leaf;           /* No element has opened inside the current one. */
    const char *group;      /* `track` or `route` while inside one. */
    uint64_t tracks, points;
    bool has_points;  /* The track has had one. */
    bool is_new;      /* The segment has had none, and follows one that has. */
    bool awaits_time; /* Likewise, of points with a time. */
    bool has_time;    /* Of the point. */
    gw_text group_name;
    gw_buffer text, scratch;
    gw_row row;
    size_t group_cells;           /* The first cells are the track's, and outlast each point. */
    gw_cell cells[MAX_CELLS + 1]; /* And the id. */
    gw_arena *group_arena, *point_arena;
} gpx_reader;

static uint64_t current_line(const gpx_reader *gpx)
{
    return XML_GetCurrentLineNumber(gpx->xml);
}

static void stop_unless_ok(gpx_reader *gpx, gw_status status)
{
    if (status == GW_OK) return;
    gpx->failure.status = status;
    XML_StopParser(gpx->xml, XML_FALSE);
}

static void refuse(gpx_reader *gpx, const char *why)
{
    stop_unless_ok(gpx, gw_fail_line(current_line(gpx), &gpx->failure, "%s", why));
}

static const char *local_name(const char *name)
{
    const char *end = strrchr(name, NAMESPACE_END);
    return end ? end + 1 : name;
}

/* A name that a point repeats, as `link` may, gets a number. */
static gw_status add_cell(gpx_reader *gpx, const char *name, gw_text text, gw_error *err)
{
    static const char *const texts[] = {"name", "cmt", "desc", "src", "sym", "type"};
    gw_cell cell = {.kind = GW_CELL_PLAIN, .text.size = text.size};
    for (size_t i = 0; i < GW_COUNT_OF(texts); i++)
        if (strcmp(name, texts[i]) == 0) cell.kind = GW_CELL_STRING;
    cell.text.data =
        gw_arena_copy(gpx->point_depth ? gpx->point_arena : gpx->group_arena, text.data, text.size);
    if (!cell.text.data) return gw_fail_memory(err);
    for (size_t copy = 1, i = 0; i < gpx->row.count || copy == 1; copy++) {
        gw_buffer_clear(&gpx->scratch);
        if (!gpx->point_depth) gw_buffer_printf(&gpx->scratch, "%s_", gpx->group);
        gw_buffer_add_string(&gpx->scratch, name);
        if (copy > 1) gw_buffer_printf(&gpx->scratch, "_%zu", copy);
        if (gpx->scratch.failed) return gw_fail_memory(err);
        const gw_status status =
            gw_columns_add(gpx->options.columns, gw_buffer_text(&gpx->scratch), &cell.column, err);
        if (status != GW_OK) return gw_at_line(status, current_line(gpx), err);
        while (i < gpx->row.count && gpx->cells[i].column != cell.column)
            i++;
    }
    if (gpx->row.count == MAX_CELLS)
        return gw_fail_line(current_line(gpx), err, "a point has more than %d values", MAX_CELLS);
    gpx->cells[gpx->row.count++] = cell;
    gpx->has_time |= gpx->point_depth && strcmp(name, "time") == 0;
    if (gpx->point_depth) return GW_OK;
    gpx->group_cells = gpx->row.count;
    if (strcmp(name, "name") == 0) gpx->group_name = cell.text;
    return GW_OK;
}

static gw_status start_point(gpx_reader *gpx, const char **attributes, gw_error *err)
{
    gpx->point_depth = gpx->depth;
    gpx->row.line = current_line(gpx);
    gpx->has_time = false;
    gw_status status = GW_OK;
    for (; *attributes && status == GW_OK; attributes += 2)
        status = add_cell(gpx, local_name(attributes[0]), gw_text_of(attributes[1]), err);
    return status;
}

/* The row as JSON, which is how a rejected point is kept. */
static void add_source(const gpx_reader *gpx, gw_buffer *out)
{
    for (size_t i = 0; i < gpx->row.count; i++) {
        gw_buffer_add_char(out, i ? ',' : '{');
        gw_json_add_string(out, gpx->options.columns->names[gpx->cells[i].column]);
        gw_buffer_add_char(out, ':');
        gw_json_add_string(out, gpx->cells[i].text);
    }
    gw_buffer_add_char(out, '}');
}

/* A point without a time may be rejected, so the first with one is marked too. */
static gw_status mark_segment(gpx_reader *gpx, gw_error *err)
{
    const bool starts = gpx->is_new || (gpx->awaits_time && gpx->has_time);
    gpx->has_points = true;
    gpx->is_new = false;
    gpx->awaits_time &= !gpx->has_time;
    return starts ? add_cell(gpx, "segment_start", gw_text_of("true"), err) : GW_OK;
}

/* What has no name of its own is named after the file, so that two files do not collide. */
static gw_status end_point(gpx_reader *gpx, const char *element, gw_error *err)
{
    const bool on_track = strcmp(element, "trkpt") == 0;
    const gw_status marked = on_track ? mark_segment(gpx, err) : GW_OK;
    if (marked != GW_OK) return marked;
    const char *slash = strrchr(gpx->options.name, '/');
    const char *file = slash ? slash + 1 : gpx->options.name, *dot = strcasestr(file, ".gpx");
    gw_buffer *id = &gpx->scratch;
    gw_buffer_clear(id);
    if (on_track && gpx->group_name.size) {
        gw_buffer_add(id, gpx->group_name.data, gpx->group_name.size);
    } else {
        gw_buffer_add(id, file, dot ? (size_t)(dot - file) : strlen(file));
        gw_buffer_printf(id, "-%s-%" PRIu64, on_track ? "trk" : element,
                         on_track ? gpx->tracks : ++gpx->points);
    }
    gw_row *row = &gpx->row;
    gpx->cells[row->count++] =
        (gw_cell){.text = gw_buffer_text(id), .column = GW_OWN_ID, .kind = GW_CELL_STRING};
    gw_buffer_clear(&gpx->text);
    add_source(gpx, &gpx->text);
    row->source = gw_buffer_text(&gpx->text);
    row->literal = !on_track;
    const gw_status status = id->failed || gpx->text.failed
                                 ? gw_fail_memory(err)
                                 : gpx->options.on_row(row, gpx->options.ctx, err);
    row->count = gpx->group_cells;
    gpx->point_depth = 0;
    gw_arena_reset(gpx->point_arena);
    return status;
}

static void on_start(void *ctx, const char *full_name, const char **attributes)
{
    gpx_reader *gpx = ctx;
    if (gpx->failure.status != GW_OK) return;
    const char *name = local_name(full_name);
    gpx->unread = 0;
    gpx->is_leaf = true;
    gw_buffer_clear(&gpx->text);
    if (++gpx->depth > MAX_DEPTH) {
        refuse(gpx, "the XML is nested more than 64 deep");
    } else if (gpx->depth == 1 && strcmp(name, "gpx") != 0) {
        refuse(gpx, "this XML is not GPX: convert it with ogr2ogr -f GeoJSONSeq");
    } else if (gpx->depth == 2 && strcmp(name, "trk") == 0) {
        gpx->group = "track";
        gpx->tracks++;
        gpx->has_points = gpx->is_new = gpx->awaits_time = false;
    } else if (gpx->depth == 3 && strcmp(name, "trkseg") == 0) {
        gpx->is_new = gpx->awaits_time = gpx->has_points;
    } else if (gpx->depth == 2 && strcmp(name, "rte") == 0) {
        gpx->group = "route";
    } else if (!gpx->point_depth && (strcmp(name, "trkpt") == 0 || strcmp(name, "rtept") == 0 ||
                                     strcmp(name, "wpt") == 0)) {
        stop_unless_ok(gpx, start_point(gpx, attributes, &gpx->failure));
    }
}

static void on_end(void *ctx, const char *full_name)
{
    gpx_reader *gpx = ctx;
    if (gpx->failure.status != GW_OK) return;
    const char *name = local_name(full_name);
    const gw_text text = gw_text_trim(gw_buffer_text(&gpx->text));
    if (gpx->depth == gpx->point_depth) {
        stop_unless_ok(gpx, end_point(gpx, name, &gpx->failure));
    } else if (gpx->is_leaf && text.size && (gpx->point_depth || (gpx->group && gpx->depth == 3))) {
        stop_unless_ok(gpx, add_cell(gpx, name, text, &gpx->failure));
    } else if (gpx->depth == 2) {
        gpx->group = NULL;
        gpx->group_name.size = gpx->group_cells = gpx->row.count = 0;
        gw_arena_reset(gpx->group_arena);
    }
    gpx->is_leaf = false;
    gpx->depth--;
}

static void on_text(void *ctx, const char *text, int size)
{
    gpx_reader *gpx = ctx;
    if (!gpx->is_leaf) return;
    gw_buffer_add(&gpx->text, text, (size_t)size);
    stop_unless_ok(gpx, gw_buffer_status(&gpx->text, &gpx->failure));
}

/* GPX has no use for a DTD, whose entities could fill memory. */
static void on_doctype(void *gpx, const char *name, const char *system_id, const char *public_id,
                       int has_declarations)
{
    (void)name, (void)system_id, (void)public_id;
    if (has_declarations) refuse(gpx, "a GPX file may not declare entities");
}

static gw_status feed_gpx(gw_file_parser *parser, gw_text chunk, bool last, gw_error *err)
{
    gpx_reader *gpx = (gpx_reader *)parser;
    gpx->unread += chunk.size;
    if (gpx->unread > GW_MAX_ROW_SIZE) return gw_fail_row_size(current_line(gpx), err);
    if (XML_Parse(gpx->xml, chunk.data, (int)chunk.size, last) == XML_STATUS_OK) return GW_OK;
    if (gpx->failure.status != GW_OK) return gw_error_copy(err, &gpx->failure);
    const enum XML_Error code = XML_GetErrorCode(gpx->xml);
    return gw_fail_line(current_line(gpx), err, "invalid XML: %s",
                        code == XML_ERROR_NO_ELEMENTS ? "the text ends too soon"
                                                      : XML_ErrorString(code));
}

static void close_gpx(gw_file_parser *parser)
{
    gpx_reader *gpx = (gpx_reader *)parser;
    XML_ParserFree(gpx->xml);
    gw_buffer_free(&gpx->text);
    gw_buffer_free(&gpx->scratch);
    gw_arena_free(gpx->group_arena);
    gw_arena_free(gpx->point_arena);
    free(gpx);
}

gw_file_parser *gw_gpx_open(const gw_reader_options *options)
{
    gpx_reader *gpx = calloc(1, sizeof *gpx);
    if (!gpx) return NULL;
    gpx->parser = (gw_file_parser){feed_gpx, close_gpx};
    gpx->options = *options;
    gpx->row.cells = gpx->cells;
    gpx->xml = XML_ParserCreateNS(NULL, NAMESPACE_END);
    gpx->group_arena = gw_arena_new();
    gpx->point_arena = gw_arena_new();
    if (!gpx->xml || !gpx->group_arena || !gpx->point_arena) {
        close_gpx(&gpx->parser);
        return NULL;
    }
    options->layout->has_crs = gw_crs_parse(NULL, &options->layout->crs, NULL) == GW_OK;
    XML_SetUserData(gpx->xml, gpx);
    XML_SetElementHandler(gpx->xml, on_start, on_end);
    XML_SetCharacterDataHandler(gpx->xml, on_text);
    XML_SetStartDoctypeDeclHandler(gpx->xml, on_doctype);
    return &gpx->parser;
}
