/* Writes to the type `ships` with one writer and no flush, or with no arguments prints its
 * features. The store comes from the environment. Arguments are a series of: label LABEL | put ID
 * NAME TIME_MS X | delete ID | clear */
#include <geowake/geowake.h>

#include <stdlib.h>

/* Moves `*words` past those that it uses. */
static gw_status obey(gw_writer *writer, char ***words, gw_error *err)
{
    const char *verb = *(*words)++;
    if (strcmp(verb, "clear") == 0) return gw_writer_clear(writer, err);
    const char *object = *(*words)++;
    if (strcmp(verb, "label") == 0) return gw_writer_set_label(writer, object, err);
    if (strcmp(verb, "delete") == 0) return gw_writer_delete(writer, object, err);
    char **given = *words;
    *words += 3;
    const gw_value values[] = {gw_string_value(given[0]),
                               {.kind = GW_NULL},
                               gw_time_value(strtoll(given[1], NULL, 10)),
                               gw_point_value(strtod(given[2], NULL), 1)};
    return gw_writer_put(writer, object, values, sizeof values / sizeof *values, err);
}

static gw_status write_all(gw_type *type, char **words, gw_error *err)
{
    gw_writer *writer = NULL;
    gw_status status = gw_writer_open(type, &writer, err);
    while (status == GW_OK && *words) {
        status = obey(writer, &words, err);
        if (status != GW_ERR_DENIED) continue;
        puts("refused");
        status = GW_OK;
    }
    const gw_status closed = gw_writer_close(writer, status == GW_OK ? err : NULL);
    return status == GW_OK ? closed : status;
}

static bool print(const gw_feature *feature, void *file)
{
    return gw_feature_print(feature, file, NULL) == GW_OK;
}

int main(int count, char **words)
{
    gw_store *store = NULL;
    gw_type *type = NULL;
    gw_view *view = NULL;
    gw_error err;
    const bool failed = gw_store_open(NULL, &store, &err) ||
                        gw_store_open_type(store, "ships", &type, &err) ||
                        (count > 1 ? write_all(type, words + 1, &err)
                                   : gw_view_open_live(type, NULL, &view, &err) ||
                                         gw_view_query(view, NULL, print, stdout, &err));
    if (failed) fprintf(stderr, "%s\n", err.message);
    gw_view_close(view);
    gw_store_close(store);
    return failed;
}
