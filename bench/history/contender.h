/* A store that is loaded with a feed and then questioned. One is open at a time. */
#ifndef BENCH_HISTORY_CONTENDER_H
#define BENCH_HISTORY_CONTENDER_H

#include "feed.h"

typedef struct contender contender;

typedef struct {
    /* Gives the seconds until everything is indexed and durable. */
    double (*load)(const contender *who, feed *source);
    answer (*ask)(job kind, const question *asked);
    /* Gives the bytes that were on disk. */
    double (*close)(void);
} engine;

struct contender {
    const char *name;
    const engine *engine;
    /* A peer's reports arrive in the table `staged`. This makes the tables that are queried. */
    const char *indexing;
    const char *queries[JOBS];
};

extern const contender geowake_contender;

/* Each peer comes twice. The first keeps a row for each update, and is quick to load. The second
 * also notes until when each row holds, and indexes that with its place: it is quick to ask. */
enum { DESIGNS = 2 };
extern const contender sqlite_contenders[DESIGNS], postgis_contenders[DESIGNS],
    duckdb_contenders[DESIGNS];

#define QUOTED(text) #text
#define TEXT_OF(macro) QUOTED(macro)

/* A peer adds up its answer itself, and so is not charged for handing over rows. */
#define SELECT_SUMS(x, y)                                                                          \
    "SELECT count(*), sum(t - " TEXT_OF(FEED_START_MS) "), sum(length(id) + length(label)),"       \
                                                       " sum(" x "), sum(" y                       \
                                                       "), sum(speed), sum(heading) "

/* When a row's successor comes, or else the distant future. */
#define UNTIL "coalesce(lead(t) OVER (PARTITION BY id ORDER BY t), 9000000000000)"

typedef struct {
    char text[2048];
} sql_text;

sql_text sql_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For peers that take their statements as text. In a query, $1 is the time; then come a box's west,
 * south, east and north, or a track's start and id. */
sql_text prepare_statement(const contender *who, job kind);
sql_text execute_statement(job kind, const question *asked);

#endif
