/* GPX: tracks, routes and waypoints. */
#include "format/xml_reader.h"

static gw_status start_gpx(gw_xml *xml, const char *name, const char **attributes, gw_error *err)
{
    gw_track_rows *rows = &xml->rows;
    int *point_depth = xml->own;
    gw_status status = GW_OK;
    if (rows->in_point) return GW_OK;
    if (xml->depth == 2 && gw_xml_is(name, "trk")) gw_track_rows_begin_group(rows, "track");
    if (xml->depth == 2 && gw_xml_is(name, "rte")) gw_track_rows_begin_group(rows, "route");
    if (xml->depth == 3 && gw_xml_is(name, "trkseg")) gw_track_rows_begin_segment(rows);
    if (!gw_xml_is(name, "trkpt") && !gw_xml_is(name, "rtept") && !gw_xml_is(name, "wpt"))
        return GW_OK;
    *point_depth = xml->depth;
    gw_track_rows_begin_point(rows, xml->line);
    for (; *attributes && status == GW_OK; attributes += 2)
        status = gw_xml_add(xml, gw_xml_local_name(attributes[0]), gw_text_of(attributes[1]), err);
    return status;
}

static gw_status end_gpx(gw_xml *xml, const char *name, gw_text text, gw_error *err)
{
    gw_track_rows *rows = &xml->rows;
    const int *point_depth = xml->own;
    if (rows->in_point && xml->depth == *point_depth)
        return gw_track_rows_end_point(rows, gw_xml_is(name, "trkpt") ? NULL : name, NULL, err);
    if (text.size && (rows->in_point || (rows->group && xml->depth == 3)))
        return gw_xml_add(xml, name, text, err);
    return xml->depth == 2 ? gw_track_rows_end_group(rows, err) : GW_OK;
}

const gw_xml_format gw_gpx_format = {"gpx", sizeof(int), start_gpx, end_gpx, NULL};
