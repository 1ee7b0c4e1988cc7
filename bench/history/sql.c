#include "contender.h"

#include "common/bench.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

sql_text sql_of(const char *format, ...)
{
    sql_text sql;
    va_list arguments;
    va_start(arguments, format);
    const int size = vsnprintf(sql.text, sizeof sql.text, format, arguments);
    va_end(arguments);
    bench_require((size_t)size < sizeof sql.text, "a statement is too long: %s", sql.text);
    return sql;
}

sql_text prepare_statement(const contender *who, job kind)
{
    return sql_of("PREPARE job%d AS %s", kind, who->queries[kind]);
}

sql_text execute_statement(job kind, const question *asked)
{
    const gw_box *box = &asked->box;
    const sql_text more = kind == BOX     ? sql_of(", %.17e, %.17e, %.17e, %.17e", box->west,
                                                   box->south, box->east, box->north)
                          : kind == TRACK ? sql_of(", %" PRId64 ", '%s'", asked->from_ms, asked->id)
                                          : (sql_text){""};
    return sql_of("EXECUTE job%d(%" PRId64 "%s)", kind, asked->at_ms, more.text);
}
