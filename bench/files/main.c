/* Loading an AIS-shaped CSV file, and then filtering its live features, beside PostGIS. */
#include "common/bench.h"
#include "common/child.h"
#include "common/postgres.h"
#include "common/workload.h"

#include <geowake/geowake.h>

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

/* A day of NOAA's data has a few hundred rows for each ship. */
enum { ROWS_PER_SHIP = 250, FEW_ROWS_PER_SHIP = 5, RUNS = 7 };

static gw_error err;

static void require(gw_status status)
{
    bench_require(status == GW_OK, "%s", err.message);
}

/* The columns of NOAA's daily files. Each ship's rows have rising times. */
static void write_file(const char *path, const bench_options *options, size_t ships)
{
    workload *load = workload_new(WORKLOAD_CLUSTERED, ships, options->seed);
    FILE *file = fopen(path, "w");
    bench_require(file, "cannot write %s", path);
    fputs("MMSI,BaseDateTime,LAT,LON,SOG,COG,Heading,VesselName,IMO,CallSign,VesselType,Status,"
          "Length,Width,Draft,Cargo,TransceiverClass\n",
          file);
    for (size_t row = 0; row < options->size; row++) {
        workload_step(load);
        const unsigned ship = (unsigned)(row % load->count),
                       mixed = (unsigned)(row * 2654435761U) >> 8;
        const workload_point at = load->points[ship];
        const unsigned second = (unsigned)(row * 86400 / options->size);
        fprintf(file, "%u,2020-06-30T%02u:%02u:%02u,%.5f,%.5f,%.1f,%.1f,%u.0,VESSEL %u,",
                200000000 + ship, second / 3600, second / 60 % 60, second % 60, at.y, at.x,
                mixed % 250 / 10.0, mixed % 3600 / 10.0, mixed % 360, ship);
        if (ship % 3) fprintf(file, "IMO%u", 7000000 + ship);
        fprintf(file, ",WD%c%04u,%u,%u,%u,%u,", 'A' + ship % 26, ship % 10000, 30 + ship % 60,
                mixed % 16, 10 + ship % 300, 4 + ship % 40);
        if (ship % 2) fprintf(file, "%.1f", ship % 150 / 10.0);
        fprintf(file, ",%u,%c\n", 60 + ship % 30, ship % 5 ? 'A' : 'B');
    }
    bench_require(fclose(file) == 0, "cannot write %s", path);
    workload_free(load);
}

static uint64_t postgres_count(PGconn *postgres, const char *sql)
{
    PGresult *result = postgres_check(postgres, PQexec(postgres, sql));
    const uint64_t count = strtoull(PQgetvalue(result, 0, 0), NULL, 10);
    PQclear(result);
    return count;
}

/* The point is made during COPY, into a table of the same transaction, which is the quickest way.
 */
static double load_postgis(PGconn *postgres, const char *path)
{
    const double start = bench_wall_seconds();
    postgres_run(postgres, "BEGIN; CREATE TABLE ais (mmsi int, time timestamp, lat float8, lon "
                           "float8, sog float8, cog float8,"
                           " heading float8, name text, imo text, callsign text, vesseltype int, "
                           "status int, length int, width int,"
                           " draft float8, cargo int, class text,"
                           " geom geometry GENERATED ALWAYS AS (ST_Point(lon, lat, 4326)) STORED)");
    postgres_run(postgres, "COPY ais FROM STDIN (FORMAT csv, HEADER, FREEZE)");
    FILE *file = fopen(path, "r");
    bench_require(file, "cannot read %s", path);
    static char chunk[1 << 16];
    for (size_t size; (size = fread(chunk, 1, sizeof chunk, file)) > 0;)
        PQputCopyData(postgres, chunk, (int)size);
    fclose(file);
    PQputCopyEnd(postgres, NULL);
    for (PGresult *result; (result = PQgetResult(postgres));)
        PQclear(postgres_check(postgres, result));
    postgres_run(postgres, "CREATE INDEX ON ais USING gist (geom); COMMIT");
    return bench_wall_seconds() - start;
}

/* Both passes over the file, and indexing the history. */
static double load_geowake(gw_store *store, const char *path, size_t rows)
{
    const double start = bench_wall_seconds();
    gw_ingest_report report;
    require(gw_ingest(store, &(gw_ingest_input){.name = path}, 1,
                      &(gw_ingest_options){.type.name = "ais"}, &report, &err));
    bench_require(report.written == rows, "Geowake loaded %" PRIu64 " rows", report.written);
    return bench_wall_seconds() - start;
}

static void compare_filter(const bench_options *options, gw_view *view, PGconn *postgres,
                           const char *cql, const char *sql)
{
    double ours = INFINITY, theirs = INFINITY;
    char statement[200];
    snprintf(statement, sizeof statement, "SELECT count(*) FROM live WHERE %s", sql);
    for (int run = 0; run < RUNS; run++) {
        const double start = bench_wall_seconds();
        gw_filter *filter = NULL;
        uint64_t count = 0;
        require(gw_filter_parse(cql, &filter, &err));
        require(gw_view_count(view, &(gw_query){.filter = filter}, &count, &err));
        gw_filter_free(filter);
        const double between = bench_wall_seconds();
        bench_require(count == postgres_count(postgres, statement) && count > 0,
                      "the answers to %s differ", cql);
        ours = fmin(ours, between - start);
        theirs = fmin(theirs, bench_wall_seconds() - between);
    }
    bench_report(options, &(bench_row){cql, "ms", "PostGIS", ours * 1000, theirs * 1000, false, 2});
}

/* Leaves the rows in the table `ais`, and in the type `ais` of the store that it gives. */
static gw_store *compare_loading(const bench_options *options, PGconn *postgres, size_t ships)
{
    const gw_file_path folder = bench_folder("files", NULL),
                       path = gw_file_path_of("%s/ais.csv", folder.text);
    write_file(path.text, options, ships);
    postgres_run(postgres, "CHECKPOINT");
    sync();
    gw_store *store = NULL;
    require(gw_store_open(&(gw_store_options){"", "", .data = folder.text}, &store, &err));
    const double ours = load_geowake(store, path.text, options->size),
                 theirs = load_postgis(postgres, path.text);
    bench_require(postgres_count(postgres, "SELECT count(*) FROM ais") == options->size,
                  "PostGIS lacks rows");
    char name[64];
    snprintf(name, sizeof name, "ingest CSV of %zu ships", ships);
    bench_report(options, &(bench_row){name, "s", "PostGIS COPY and GiST", ours, theirs, false, 2});
    return store;
}

int main(int argc, char **argv)
{
    const bench_options options = bench_parse_options(argc, argv, 5000000);
    PGconn *postgres = postgres_connect();
    gw_store_close(compare_loading(&options, postgres, options.size / ROWS_PER_SHIP + 1));
    postgres_run(postgres, "DROP TABLE ais");
    gw_store *store = compare_loading(&options, postgres, options.size / FEW_ROWS_PER_SHIP);

    postgres_run(postgres, "CREATE TABLE live AS SELECT DISTINCT ON (mmsi) * FROM ais ORDER BY "
                           "mmsi, time DESC; DROP TABLE ais");
    postgres_run(postgres, "VACUUM (FREEZE, ANALYZE) live");
    postgres_run(postgres, "CHECKPOINT");
    gw_type *type = NULL;
    gw_view *view = NULL;
    require(gw_store_open_type(store, "ais", &type, &err));
    require(gw_view_open_live(type, NULL, &view, &err));
    compare_filter(&options, view, postgres, "SOG > 15", "sog > 15");
    compare_filter(&options, view, postgres, "VesselType = 70 AND Length > 100",
                   "vesseltype = 70 AND length > 100");
    compare_filter(&options, view, postgres, "VesselName LIKE '%999%'", "name LIKE '%999%'");
    gw_view_close(view);
    gw_store_close(store);
    PQfinish(postgres);
    return 0;
}
