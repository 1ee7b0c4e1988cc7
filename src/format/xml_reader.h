/* What the formats in XML share. Their root element tells them apart. */
#ifndef GW_FORMAT_XML_READER_H
#define GW_FORMAT_XML_READER_H

#include "format/parser.h"
#include "format/track_rows.h"

enum { GW_MAX_XML_DEPTH = 64 };

/* Where the reader is. */
typedef struct {
    gw_track_rows rows;
    uint64_t line;
    int depth; /* 1 in the root. */
    void *own; /* The format's state, which starts as zeros. */
} gw_xml;

/* Names come without their namespaces. `text` is trimmed, and empty if there are elements in it. */
typedef struct {
    const char *root;
    size_t own_size;
    gw_status (*start)(gw_xml *xml, const char *name, const char **attributes, gw_error *err);
    gw_status (*end)(gw_xml *xml, const char *name, gw_text text, gw_error *err);
    void (*free)(void *own); /* What it holds. May be NULL. */
} gw_xml_format;

extern const gw_xml_format gw_gpx_format, gw_tcx_format, gw_kml_format;

const char *gw_xml_local_name(const char *name);

/* Empty if there is none. */
const char *gw_xml_attribute(const char **attributes, const char *name);

static inline bool gw_xml_is(const char *name, const char *other)
{
    return strcmp(name, other) == 0;
}

/* As gw_track_rows_add, and names the line. */
static inline gw_status gw_xml_add(gw_xml *xml, const char *name, gw_text text, gw_error *err)
{
    return gw_at_line(gw_track_rows_add(&xml->rows, name, text, err), xml->line, err);
}

#endif
