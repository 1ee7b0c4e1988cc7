#include "contender.h"

#include "common/bench.h"
#include "common/child.h"

#include <sqlite3.h>

static gw_file_path folder;
static sqlite3 *db;
static sqlite3_stmt *queries[JOBS];

static void check(int code)
{
    bench_require(code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE, "SQLite: %s",
                  sqlite3_errmsg(db));
}

static void run(const char *sql)
{
    check(sqlite3_exec(db, sql, NULL, NULL, NULL));
}

static void stage(feed *source)
{
    run("CREATE TEMP TABLE staged (id, t, x, y, label, speed, heading)");
    sqlite3_stmt *insert = NULL;
    check(sqlite3_prepare_v2(db, "INSERT INTO staged VALUES (?,?,?,?,?,?,?)", -1, &insert, NULL));
    for (report next; feed_next(source, &next);) {
        sqlite3_bind_text(insert, 1, next.id, -1, SQLITE_STATIC);
        sqlite3_bind_int64(insert, 2, next.time_ms);
        sqlite3_bind_double(insert, 3, next.at.x);
        sqlite3_bind_double(insert, 4, next.at.y);
        sqlite3_bind_text(insert, 5, next.label, -1, SQLITE_STATIC);
        sqlite3_bind_double(insert, 6, next.speed);
        sqlite3_bind_int(insert, 7, next.heading);
        check(sqlite3_step(insert));
        sqlite3_reset(insert);
    }
    sqlite3_finalize(insert);
}

/* One transaction with a rollback journal, which writes each new page only once. */
static double load(const contender *who, feed *source)
{
    folder = bench_folder("sqlite", NULL);
    check(sqlite3_open_v2(gw_file_path_of("%s/history.db", folder.text).text, &db,
                          SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL));
    run("PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF; PRAGMA cache_size = -2000000;"
        "PRAGMA temp_store = MEMORY; PRAGMA threads = 4");
    const double since = bench_wall_seconds();
    run("BEGIN");
    stage(source);
    run(who->indexing);
    run("COMMIT");
    const double seconds = bench_wall_seconds() - since;
    run("DROP TABLE staged");
    for (job kind = STATE; kind < JOBS; kind++)
        check(sqlite3_prepare_v2(db, who->queries[kind], -1, &queries[kind], NULL));
    return seconds;
}

static answer ask(job kind, const question *asked)
{
    sqlite3_stmt *query = queries[kind];
    sqlite3_bind_int64(query, 1, asked->at_ms);
    const double edges[] = {asked->box.west, asked->box.south, asked->box.east, asked->box.north};
    for (int i = 0; kind == BOX && i < 4; i++)
        sqlite3_bind_double(query, 2 + i, edges[i]);
    if (kind == TRACK) {
        sqlite3_bind_int64(query, 2, asked->from_ms);
        sqlite3_bind_text(query, 3, asked->id, -1, SQLITE_STATIC);
    }
    check(sqlite3_step(query));
    answer total;
    for (int i = 0; i < SUMS; i++)
        total.sum[i] = sqlite3_column_double(query, i);
    sqlite3_reset(query);
    return total;
}

static double close_db(void)
{
    for (job kind = STATE; kind < JOBS; kind++)
        sqlite3_finalize(queries[kind]);
    check(sqlite3_close(db));
    const double size = bench_folder_size(folder.text);
    bench_folder_remove(folder.text);
    return size;
}

static const engine sqlite = {load, ask, close_db};

#define COLUMNS "id TEXT, t INTEGER, x REAL, y REAL, label TEXT, speed REAL, heading INTEGER"
#define LIST_IDS                                                                                   \
    "CREATE TABLE ids (fid TEXT PRIMARY KEY) WITHOUT ROWID;"                                       \
    "INSERT INTO ids SELECT DISTINCT id FROM updates;"
#define SUM SELECT_SUMS("x", "y")
#define IN_BOX " AND x BETWEEN ?2 AND ?4 AND y BETWEEN ?3 AND ?5"
#define OF_TRACK SUM "FROM updates WHERE id = ?3 AND t BETWEEN ?2 AND ?1"
#define LATEST_OF_EACH                                                                             \
    SUM "FROM ids CROSS JOIN updates WHERE id = fid"                                               \
        " AND t = (SELECT max(t) FROM updates WHERE id = fid AND t <= ?1)"

/* An R*Tree holds floats, so its times are scaled to about the range of degrees. */
#define SCALED " / 1e5 - " TEXT_OF(FEED_START_MS) " / 1e5"

const contender sqlite_contenders[DESIGNS] = {
    {"SQLite",
     &sqlite,
     "CREATE TABLE updates (" COLUMNS ", PRIMARY KEY (id, t)) WITHOUT ROWID;"
     "INSERT INTO updates SELECT * FROM staged ORDER BY id, t;" LIST_IDS,
     {LATEST_OF_EACH, LATEST_OF_EACH IN_BOX, OF_TRACK}},
    {"SQLite, intervals",
     &sqlite,
     "CREATE TABLE updates (" COLUMNS ", until INTEGER);"
     "INSERT INTO updates SELECT *, " UNTIL " FROM staged;"
     "CREATE INDEX by_id ON updates (id, t);" LIST_IDS
     "CREATE VIRTUAL TABLE places USING rtree (row, x0, x1, y0, y1, t0, t1);"
     "INSERT INTO places SELECT updates.rowid, x, x, y, y, t" SCALED ", min(until, last)" SCALED
     " FROM updates, (SELECT max(t) AS last FROM updates)",
     {SUM "FROM ids CROSS JOIN updates u WHERE u.rowid ="
          " (SELECT rowid FROM updates WHERE id = fid AND t <= ?1 ORDER BY t DESC LIMIT 1)",
      SUM "FROM places CROSS JOIN updates u ON u.rowid = row"
          " WHERE x1 >= ?2 AND x0 <= ?4 AND y1 >= ?3 AND y0 <= ?5"
          " AND t0 <= ?1" SCALED " AND t1 >= ?1" SCALED " AND t <= ?1 AND until > ?1" IN_BOX,
      OF_TRACK}}};
