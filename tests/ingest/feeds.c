/* Real files, against the counts that their publishers' rows give. */
#include "ingest/loading.h"

#include "base/buffer.h"

#include <glob.h>

#define FEED(name, ...) LOAD_PATH(shared_data("feeds/" name), __VA_ARGS__)

/* The first and last are times of rows that have a position. */
static void assert_loaded(uint64_t total, uint64_t skipped, uint64_t ids, const char *first,
                          const char *time_attribute, const char *last)
{
    cr_assert_eq(report.rejected, 0, "%s", report.reasons[0].first_detail);
    cr_assert_eq(report.rows, total, "%d rows", (int)report.rows);
    cr_assert_eq(report.skipped, skipped, "%d skipped", (int)report.skipped);
    cr_assert_eq(count_at(NULL, NULL), ids, "%d ids", (int)count_at(NULL, NULL));
    int64_t first_ms;
    ASSERT_OK(gw_time_parse(first, &first_ms, &failure));
    cr_assert_gt(count_at(first, NULL), 0);
    cr_assert_eq(count_at(gw_time_format(first_ms - 1, (char[GW_TIME_TEXT_SIZE]){0}), NULL), 0);
    ASSERT_HOLDS(rows(time_attribute), last);
}

Test(feeds, new_york_harbor)
{
    ASSERT_OK(FEED("ais_noaa_nyharbor_2020-06-30.csv", 0));
    assert_loaded(8689, 0, 295, "2020-06-30", "BaseDateTime", "2020-06-30T00:59:59Z");
    cr_assert_eq(count_at("2020-06-30T00:10:00Z", NULL), 273);
    cr_assert_eq(count_at("2020-06-30T00:30:00Z", &(gw_box){-74.05, 40.65, -74.0, 40.7}), 25);
}

Test(feeds, danish_ais)
{
    ASSERT_FAILS(FEED("ais_dma_2018-06-01.csv", 0), GW_ERR_INVALID, "`time-format=dmy`");
    ASSERT_OK(FEED("ais_dma_2018-06-01.csv", .time_format = "dmy"));
    assert_loaded(138, 10, 126, "2018-06-01", "Timestamp", "2018-06-01T00:00:00Z");
}

Test(feeds, aircraft)
{
    ASSERT_OK(FEED("adsb_toulouse_2024-06-06.jsonl.gz", 0));
    assert_loaded(71939, 58474, 9, "2024-06-06T08:58:39.147Z", "timestamp",
                  "400f99,2024-06-06T11:");
}

Test(feeds, austin_buses)
{
    ASSERT_OK(FEED("bus_austin_2015-03-07.csv", 0));
    assert_loaded(44564, 0, 158, "2015-03-07T06:00:22Z", "timestamp", "2015-03-07T21:44:49Z");
}

Test(feeds, limerick_bus)
{
    ASSERT_OK(FEED("bus_limerick_304.gpx", 0));
    assert_loaded(2144, 0, 1, "2019-02-18T07:45:50Z", "time", "304.1,2019-02-18T09:00:26Z");
}

Test(feeds, storm_points)
{
    ASSERT_FAILS(FEED("storms_ibtracs_v04r01.csv", 0), GW_ERR_INVALID, "`century=SID`");
    ASSERT_OK(FEED("storms_ibtracs_v04r01.csv", .century = "SID"));
    ASSERT_HOLDS(told, "in 188 rows");
    assert_loaded(10088, 0, 178, "1842-10-25T03:00:00Z", "ISO_TIME", "2025-01-17T18:00:00Z");
}

Test(feeds, storm_lines)
{
    ASSERT_OK(FEED("storms_ibtracs_v04r01_lines.geojson", 0));
    assert_loaded(9910, 0, 177, "1842-10-25T03:00:00Z", "ISO_TIME", "2025-01-17T15:00:00Z");
}

Test(feeds, buffalo_in_degrees_and_in_utm)
{
    for (int utm = 0; utm < 2; utm++) {
        ASSERT_OK(FEED("buffalo_kruger_movebank.csv.gz", .crs = utm ? "EPSG:32736" : NULL));
        assert_loaded(28410, 0, 6, "2005-02-17T05:05:00Z", "timestamp", "2006-12-31T14:34:00Z");
        const gw_box first_fix = {31.766420, -24.537301, 31.766421, -24.537300};
        cr_assert_eq(count_at("2005-02-17T05:05:00Z", &first_fix), 1);
        drop_type();
    }
}

Test(feeds, roe_deer)
{
    ASSERT_OK(FEED("roedeer_collar_semicolon.csv", 0));
    assert_loaded(2900, 244, 1, "2005-07-23T16:02:16Z", "UTC_DATE", "GSM01511,2007-02-0");
}

static size_t load_each(const char *pattern, bool valid)
{
    glob_t found;
    cr_assert_eq(
        glob(formatted("%s/%s", shared_data("geojson-validity"), pattern), 0, NULL, &found), 0);
    const size_t count = found.gl_pathc;
    for (size_t i = 0; i < count; i++) {
        const gw_status status = LOAD_PATH(found.gl_pathv[i], 0);
        const char *why = status == GW_OK ? report.reasons[0].first_detail : failure.message;
        cr_assert_eq(status == GW_OK && !report.rejected, valid, "%s: %s", found.gl_pathv[i], why);
        cr_assert_eq(type_exists(), valid, "%s", found.gl_pathv[i]);
        if (valid) drop_type();
    }
    globfree(&found);
    return count;
}

Test(feeds, geojson_validity_examples)
{
    cr_assert_eq(load_each("valid/*", true), 22);
    cr_assert_eq(load_each("problematic_structure/*", true), 4);
    cr_assert_eq(load_each("invalid_geometries/*_not_c*w.geojson", true), 2);
    cr_assert_eq(load_each("invalid_structure/*", false), 28);
}

Test(feeds, places_and_fences_go_by_log_time)
{
    static const struct {
        const char *name;
        uint64_t count;
    } layers[] = {{"geofences/nyc_boroughs.geojson", 5},
                  {"geofences/austin_neighbourhoods.geojson", 70},
                  {"geofences/seas_ne_50m.geojson", 119},
                  {"cql2/ne_110m_admin_0_countries.geojson", 177},
                  {"cql2/ne_110m_populated_places_simple.geojson", 243}};
    for (size_t i = 0; i < GW_COUNT_OF(layers); i++) {
        ASSERT_OK(LOAD_PATH(shared_data(layers[i].name), 0));
        cr_assert_eq(count_at(NULL, NULL), layers[i].count, "%s", layers[i].name);
        ASSERT_HOLDS(told, "Time: none");
        drop_type();
    }
}
