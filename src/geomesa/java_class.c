#include "geomesa/java_class.h"

#include "base/text.h"

#include <fnmatch.h>

enum { DEEPEST_LIST = 32 };

static const struct {
    const char *pattern;
    gw_kind kind;
} classes[] = {
    {"$s", GW_STRING},
    {"$h", GW_STRING},
    {"$_", GW_NULL},
    {"$i", GW_INTEGER},
    {"$l", GW_LONG},
    {"$f", GW_FLOAT},
    {"$d", GW_DOUBLE},
    {"$b", GW_BOOLEAN},
    {"$D", GW_DATE},
    {"$u", GW_UUID},
    {"$B", GW_BYTES},
    {"$pt", GW_GEOMETRY},
    {"$ls", GW_GEOMETRY},
    {"$pl", GW_GEOMETRY},
    {"<null>", GW_NULL},
    {"java.lang.String", GW_STRING},
    {"java.lang.Integer", GW_INTEGER},
    {"java.lang.Long", GW_LONG},
    {"java.lang.Float", GW_FLOAT},
    {"java.lang.Double", GW_DOUBLE},
    {"java.lang.Boolean", GW_BOOLEAN},
    {"java.util.Date", GW_DATE},
    {"java.sql.Date", GW_DATE},
    {"java.sql.Time", GW_DATE},
    {"java.sql.Timestamp", GW_DATE},
    {"java.util.UUID", GW_UUID},
    {"[B", GW_BYTES},
    /* A star matches any text. Lists have many classes, and some of the others have moved. */
    {"org.geotools.*Hints$Key", GW_STRING},
    {"*.jts.*", GW_GEOMETRY},
    {"*List*", GW_LIST},
    {"java.util.Vector", GW_LIST},
    {"scala.collection.convert.*SeqWrapper", GW_LIST},
    {"scala.collection.convert.*BufferWrapper", GW_LIST},
};

static bool matches(const char *pattern, gw_text name)
{
    if (gw_text_equals(gw_text_of(pattern), name)) return true;
    char string[128];
    if (!strchr(pattern, '*') || !name.size || name.size >= sizeof string) return false;
    memcpy(string, name.data, name.size);
    string[name.size] = 0;
    return fnmatch(pattern, string, 0) == 0;
}

gw_kind gw_java_reader_java_class(gw_java_reader *in, gw_text name, int depth)
{
    if (depth > DEEPEST_LIST) gw_java_reader_fail(in, "its lists are nested too deep");
    for (size_t i = 0; i < GW_COUNT_OF(classes); i++)
        if (matches(classes[i].pattern, name)) return classes[i].kind;
    gw_java_reader_fail(in, "it holds an unknown Java class, which may hide a visibility label");
    return GW_NULL;
}
