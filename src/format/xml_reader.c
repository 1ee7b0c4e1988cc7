#include "format/xml_reader.h"

#include "base/arena.h"
#include "base/text.h"

#include <expat.h>

#include <stdlib.h>

enum { NAMESPACE_END = ' ' };

typedef struct {
    gw_file_parser parser;
    gw_xml at;
    const gw_xml_format *format;
    XML_Parser expat;
    gw_error failure;
    size_t unread; /* Bytes fed since expat last reported anything. */
    bool is_leaf;  /* No element has opened inside the current one. */
    gw_buffer text;
} xml_reader;

static uint64_t current_line(const xml_reader *xml)
{
    return XML_GetCurrentLineNumber(xml->expat);
}

static void stop_unless_ok(xml_reader *xml, gw_status status)
{
    if (status == GW_OK) return;
    xml->failure.status = status;
    XML_StopParser(xml->expat, XML_FALSE);
}

const char *gw_xml_local_name(const char *name)
{
    const char *end = strrchr(name, NAMESPACE_END);
    return end ? end + 1 : name;
}

const char *gw_xml_attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2)
        if (gw_xml_is(gw_xml_local_name(attributes[0]), name)) return attributes[1];
    return "";
}

static gw_status choose_format(xml_reader *xml, const char *root, gw_error *err)
{
    static const gw_xml_format *const formats[] = {&gw_gpx_format, &gw_tcx_format, &gw_kml_format};
    for (size_t i = 0; i < GW_COUNT_OF(formats); i++) {
        if (!gw_xml_is(root, formats[i]->root)) continue;
        xml->at.own = calloc(1, formats[i]->own_size);
        if (!xml->at.own) return gw_fail_memory(err);
        xml->format = formats[i];
        return GW_OK;
    }
    return gw_fail_line(xml->at.line, err,
                        "this XML is not GPX, KML or TCX: convert it with ogr2ogr -f GeoJSONSeq");
}

static void on_start(void *ctx, const char *full_name, const char **attributes)
{
    xml_reader *xml = ctx;
    gw_error *err = &xml->failure;
    if (err->status != GW_OK) return;
    const char *name = gw_xml_local_name(full_name);
    xml->unread = 0;
    xml->is_leaf = true;
    xml->at.line = current_line(xml);
    gw_buffer_clear(&xml->text);
    if (++xml->at.depth > GW_MAX_XML_DEPTH)
        stop_unless_ok(xml, gw_fail_line(xml->at.line, err, "the XML is nested more than %d deep",
                                         GW_MAX_XML_DEPTH));
    else
        stop_unless_ok(xml, xml->format ? xml->format->start(&xml->at, name, attributes, err)
                                        : choose_format(xml, name, err));
}

static void on_end(void *ctx, const char *name)
{
    xml_reader *xml = ctx;
    if (xml->failure.status != GW_OK) return;
    const gw_text text = xml->is_leaf ? gw_text_trim(gw_buffer_text(&xml->text)) : gw_text_of("");
    stop_unless_ok(xml, xml->format->end(&xml->at, gw_xml_local_name(name), text, &xml->failure));
    xml->is_leaf = false;
    xml->at.depth--;
}

static void on_text(void *ctx, const char *text, int size)
{
    xml_reader *xml = ctx;
    if (!xml->is_leaf) return;
    gw_buffer_add(&xml->text, text, (size_t)size);
    stop_unless_ok(xml, gw_buffer_status(&xml->text, &xml->failure));
}

/* These formats have no use for a DTD, whose entities could fill memory. */
static void on_doctype(void *ctx, const char *name, const char *system_id, const char *public_id,
                       int has_declarations)
{
    xml_reader *xml = ctx;
    (void)name, (void)system_id, (void)public_id;
    if (has_declarations)
        stop_unless_ok(xml, gw_fail_line(current_line(xml), &xml->failure,
                                         "the XML may not declare entities"));
}

static gw_status feed_xml(gw_file_parser *parser, gw_text chunk, bool last, gw_error *err)
{
    xml_reader *xml = (xml_reader *)parser;
    xml->unread += chunk.size;
    if (xml->unread > GW_MAX_ROW_SIZE) return gw_fail_row_size(current_line(xml), err);
    if (XML_Parse(xml->expat, chunk.data, (int)chunk.size, last) == XML_STATUS_OK) return GW_OK;
    if (xml->failure.status != GW_OK) return gw_error_copy(err, &xml->failure);
    const enum XML_Error code = XML_GetErrorCode(xml->expat);
    return gw_fail_line(current_line(xml), err, "invalid XML: %s",
                        code == XML_ERROR_NO_ELEMENTS ? "the text ends too soon"
                                                      : XML_ErrorString(code));
}

static void close_xml(gw_file_parser *parser)
{
    xml_reader *xml = (xml_reader *)parser;
    if (xml->format && xml->format->free) xml->format->free(xml->at.own);
    free(xml->at.own);
    XML_ParserFree(xml->expat);
    gw_buffer_free(&xml->text);
    gw_track_rows_free(&xml->at.rows);
    free(xml);
}

gw_file_parser *gw_xml_open(const gw_reader_options *options)
{
    xml_reader *xml = calloc(1, sizeof *xml);
    if (!xml) return NULL;
    gw_track_rows *rows = &xml->at.rows;
    xml->parser = (gw_file_parser){feed_xml, close_xml};
    rows->options = *options;
    rows->group_name = gw_text_of("");
    /* Whatever it declares, the reader has made it UTF-8. */
    xml->expat = XML_ParserCreateNS("UTF-8", NAMESPACE_END);
    rows->group_arena = gw_arena_new();
    rows->point_arena = gw_arena_new();
    if (!xml->expat || !rows->group_arena || !rows->point_arena) {
        close_xml(&xml->parser);
        return NULL;
    }
    options->layout->has_crs = gw_crs_parse(NULL, &options->layout->crs, NULL) == GW_OK;
    XML_SetUserData(xml->expat, xml);
    XML_SetElementHandler(xml->expat, on_start, on_end);
    XML_SetCharacterDataHandler(xml->expat, on_text);
    XML_SetStartDoctypeDeclHandler(xml->expat, on_doctype);
    return &xml->parser;
}
