#include "contender.h"

#include "base/buffer.h"
#include "common/bench.h"
#include "common/postgres.h"

#include <endian.h>
#include <stdlib.h>

enum { COPY_CHUNK_SIZE = 256 << 10 };

static PGconn *db;

static void add_field(gw_buffer *rows, const void *data, size_t size)
{
    gw_buffer_add(rows, &(uint32_t){htobe32((uint32_t)size)}, sizeof(uint32_t));
    gw_buffer_add(rows, data, size);
}

static uint64_t big_endian(double real)
{
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return htobe64(bits);
}

static void add_row(gw_buffer *rows, const report *next)
{
    uint8_t point[25] = {0, 0x20, 0, 0, 1, 0, 0, 0x10, 0xe6}; /* EWKB, with SRID 4326. */
    memcpy(point + 9, (uint64_t[]){big_endian(next->at.x), big_endian(next->at.y)}, 16);
    gw_buffer_add(rows, &(uint16_t){htobe16(6)}, sizeof(uint16_t));
    add_field(rows, &(uint64_t){htobe64((uint64_t)next->time_ms)}, sizeof(uint64_t));
    add_field(rows, &(uint64_t){big_endian(next->speed)}, sizeof(uint64_t));
    add_field(rows, &(uint32_t){htobe32((uint32_t)next->heading)}, sizeof(uint32_t));
    add_field(rows, next->id, strlen(next->id));
    add_field(rows, next->label, strlen(next->label));
    add_field(rows, point, sizeof point);
}

static void send_rows(gw_buffer *rows)
{
    bench_require(!rows->failed &&
                      PQputCopyData(db, (const char *)rows->data, (int)rows->size) == 1,
                  "cannot copy: %s", PQerrorMessage(db));
    gw_buffer_clear(rows);
}

static void stage(feed *source)
{
    static const char header[19] = "PGCOPY\n\377\r\n";
    postgres_run(db, "CREATE TABLE staged (t bigint, speed float8, heading int, id text,"
                     " label text, geom geometry)");
    postgres_run(db, "COPY staged FROM STDIN (FORMAT binary, FREEZE)");
    gw_buffer rows = {0};
    gw_buffer_add(&rows, header, sizeof header);
    for (report next; feed_next(source, &next);) {
        add_row(&rows, &next);
        if (rows.size >= COPY_CHUNK_SIZE) send_rows(&rows);
    }
    gw_buffer_add(&rows, "\377\377", 2);
    send_rows(&rows);
    gw_buffer_free(&rows);
    PQputCopyEnd(db, NULL);
    for (PGresult *result; (result = PQgetResult(db));)
        PQclear(postgres_check(db, result));
}

/* Tables made in the loading transaction skip the write-ahead log, and are synced at its end. */
static double load(const contender *who, feed *source)
{
    db = postgres_connect();
    const double since = bench_wall_seconds();
    postgres_run(db, "BEGIN");
    stage(source);
    postgres_run(db, who->indexing);
    postgres_run(db, "COMMIT");
    const double seconds = bench_wall_seconds() - since;
    postgres_run(db, "VACUUM ANALYZE updates, ids");
    for (job kind = STATE; kind < JOBS; kind++)
        postgres_run(db, prepare_statement(who, kind).text);
    return seconds;
}

static void select_numbers(const char *sql, double *numbers, int count)
{
    PGresult *result = postgres_check(db, PQexec(db, sql));
    for (int i = 0; i < count; i++)
        numbers[i] = strtod(PQgetvalue(result, 0, i), NULL);
    PQclear(result);
}

static answer ask(job kind, const question *asked)
{
    answer total;
    select_numbers(execute_statement(kind, asked).text, total.sum, SUMS);
    return total;
}

static double close_db(void)
{
    double size = 0;
    select_numbers("SELECT pg_total_relation_size('updates') + pg_total_relation_size('ids')",
                   &size, 1);
    postgres_run(db, "DROP TABLE updates, ids");
    PQfinish(db);
    postgres_stop();
    return size;
}

static const engine postgis = {load, ask, close_db};

#define INDEX_IDS                                                                                  \
    "CREATE INDEX ON updates (id, t);"                                                             \
    "CREATE TABLE ids AS WITH RECURSIVE each(fid) AS (SELECT min(id) FROM updates UNION ALL"       \
    " SELECT (SELECT min(id) FROM updates WHERE id > fid) FROM each WHERE fid IS NOT NULL)"        \
    " SELECT fid FROM each WHERE fid IS NOT NULL;"
#define SUM SELECT_SUMS("ST_X(geom)", "ST_Y(geom)")
#define ENVELOPE "ST_MakeEnvelope($2, $3, $4, $5, 4326)"
#define IN_BOX " ST_X(geom) BETWEEN $2 AND $4 AND ST_Y(geom) BETWEEN $3 AND $5"
#define OF_TRACK SUM "FROM updates WHERE id = $3 AND t BETWEEN $2 AND $1"
#define LATEST                                                                                     \
    " LATERAL (SELECT * FROM updates WHERE id = fid AND t <= $1 ORDER BY t DESC LIMIT 1) u"
#define LATEST_OF_EACH SUM "FROM ids," LATEST

const contender postgis_contenders[DESIGNS] = {
    {"PostGIS",
     &postgis,
     "ALTER TABLE staged RENAME TO updates;" INDEX_IDS "CREATE INDEX ON updates USING gist (geom)",
     {LATEST_OF_EACH,
      SUM "FROM (SELECT DISTINCT id AS fid FROM updates WHERE geom && " ENVELOPE
          " AND t <= $1) near," LATEST " WHERE" IN_BOX,
      OF_TRACK}},
    {"PostGIS, intervals",
     &postgis,
     "CREATE TABLE updates AS SELECT int8range(t, " UNTIL ") AS during, * FROM staged ORDER BY t;"
     "DROP TABLE staged;" INDEX_IDS "CREATE INDEX ON updates USING gist (geom, during)",
     {LATEST_OF_EACH,
      SUM "FROM updates WHERE during @> $1::bigint AND geom && " ENVELOPE " AND" IN_BOX,
      OF_TRACK}}};
