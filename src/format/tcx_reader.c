/* Garmin's TCX. An activity or a course is a track, and its values take the names of GPX's. */
#include "format/xml_reader.h"

typedef struct {
    int group_depth, point_depth;
    bool lap_has_track;
    bool in_heart_rate;
} tcx_reader;

static gw_status start_tcx(gw_xml *xml, const char *name, const char **attributes, gw_error *err)
{
    tcx_reader *tcx = xml->own;
    gw_track_rows *rows = &xml->rows;
    gw_status status = GW_OK;
    if (rows->in_point) {
        if (xml->depth == tcx->point_depth + 1)
            tcx->in_heart_rate = gw_xml_is(name, "HeartRateBpm");
    } else if (!rows->group && (gw_xml_is(name, "Activity") || gw_xml_is(name, "Course"))) {
        const gw_text sport = gw_text_of(gw_xml_attribute(attributes, "Sport"));
        *tcx = (tcx_reader){.group_depth = xml->depth};
        gw_track_rows_begin_group(rows, "track");
        if (sport.size) status = gw_xml_add(xml, "type", sport, err);
    } else if (gw_xml_is(name, "Lap")) {
        tcx->lap_has_track = false;
    } else if (gw_xml_is(name, "Track")) {
        /* A lap runs on from the last. A second track in one follows a pause. */
        if (tcx->lap_has_track) gw_track_rows_begin_segment(rows);
        tcx->lap_has_track = true;
    } else if (gw_xml_is(name, "Trackpoint") || gw_xml_is(name, "CoursePoint")) {
        if (gw_xml_is(name, "CoursePoint")) status = gw_track_rows_end_group(rows, err);
        tcx->point_depth = xml->depth;
        gw_track_rows_begin_point(rows, xml->line);
    }
    return status;
}

static const char *column_name(const char *element)
{
    static const char *const names[][2] = {
        {"Time", "time"},          {"LatitudeDegrees", "lat"}, {"LongitudeDegrees", "lon"},
        {"AltitudeMeters", "ele"}, {"Cadence", "cad"},         {"DistanceMeters", "distance"},
        {"Speed", "speed"},        {"Watts", "power"},         {"Name", "name"},
        {"Notes", "desc"},         {"PointType", "type"}};
    for (size_t i = 0; i < GW_COUNT_OF(names); i++)
        if (gw_xml_is(element, names[i][0])) return names[i][1];
    return element;
}

static gw_status end_tcx(gw_xml *xml, const char *name, gw_text text, gw_error *err)
{
    const tcx_reader *tcx = xml->own;
    gw_track_rows *rows = &xml->rows;
    if (rows->in_point && xml->depth == tcx->point_depth)
        return gw_track_rows_end_point(rows, gw_xml_is(name, "Trackpoint") ? NULL : "wpt", NULL,
                                       err);
    if (rows->in_point)
        return text.size ? gw_xml_add(xml, tcx->in_heart_rate ? "hr" : column_name(name), text, err)
                         : GW_OK;
    if (rows->group && xml->depth == tcx->group_depth + 1 && text.size && gw_xml_is(name, "Name"))
        return gw_xml_add(xml, "name", text, err);
    return xml->depth == tcx->group_depth ? gw_track_rows_end_group(rows, err) : GW_OK;
}

const gw_xml_format gw_tcx_format = {"TrainingCenterDatabase", sizeof(tcx_reader), start_tcx,
                                     end_tcx, NULL};
