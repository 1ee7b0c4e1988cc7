#include "common/options.h"

#include "common/report.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

gw_status read_flag(const char *text, void *target, gw_error *err)
{
    bool *flag = target;
    *flag = strcmp(text, "true") == 0;
    if (*flag || strcmp(text, "false") == 0) return GW_OK;
    return fail(err, GW_ERR_INVALID, "'%s' is not true or false", text);
}

gw_status read_text(const char *text, void *target, gw_error *err)
{
    (void)err;
    *(const char **)target = text;
    return GW_OK;
}

gw_status read_count(const char *text, void *target, gw_error *err)
{
    optional_integer *count = target;
    count->given = true;
    if (gw_integer_parse(gw_text_of(text), &count->value) && count->value > 0) return GW_OK;
    return fail(err, GW_ERR_INVALID, "'%s' is not a whole number from 1 up", text);
}

gw_status read_time(const char *text, void *target, gw_error *err)
{
    optional_integer *time = target;
    time->given = true;
    return gw_time_parse(text, &time->value, err);
}

gw_status read_duration(const char *text, void *target, gw_error *err)
{
    optional_integer *duration = target;
    duration->given = true;
    return gw_duration_parse(text, &duration->value, err);
}

gw_status read_limit(const char *text, void *target, gw_error *err)
{
    return read_duration(strcmp(text, "never") == 0 ? "0" : text, target, err);
}

static struct {
    gw_store_options store;
    optional_integer timeout, replication_factor;
    const char *zookeepers, *zk_path;
} common;

static const option store_options[] = {
    {"brokers", "HOSTS", read_text, &common.store.brokers,
     "Kafka brokers; without them, the embedded log (GEOWAKE_BROKERS)"},
    {"kafka-config", "FILE", read_text, &common.store.kafka_config,
     "Java or librdkafka properties (GEOWAKE_KAFKA_CONFIG)"},
    {"replication-factor", "N", read_count, &common.replication_factor,
     "replicas of each new topic (GEOWAKE_REPLICATION_FACTOR)"},
    {"catalog", "TOPIC", read_text, &common.store.catalog,
     "the catalog of types; default " GW_DEFAULT_CATALOG " (GEOWAKE_CATALOG)"},
    {"data", "DIR", read_text, &common.store.data,
     "where the embedded log and the history are kept (GEOWAKE_DATA)"},
    {"auths", "A,B", read_text, &common.store.authorizations,
     "show the features whose labels these satisfy (GEOWAKE_AUTHS)"},
    {"timeout", "DURATION", read_duration, &common.timeout,
     "the longest wait on the log; default 30s (GEOWAKE_TIMEOUT)"},
    {"zkPath", "PATH", read_text, &common.zk_path, "the catalog, named as in GeoMesa's tutorial"},
    {"zookeepers", "HOSTS", read_text, &common.zookeepers, "accepted, and not needed"},
    {0},
};

option only_partitions_option(void)
{
    return (option){"only-partitions", "LIST", read_text, &common.store.only_partitions,
                    "with Kafka: read only these, as in 0-3,6,8-"};
}

static void print_options(const char *title, const option *options)
{
    printf("\n%s:\n", title);
    for (const option *o = options; o->name; o++) {
        const int width = printf("  --%s %s", o->name, o->placeholder ? o->placeholder : "");
        printf("%*s%s\n", width < 27 ? 27 - width : 1, "", o->help);
    }
}

void print_store_options(void)
{
    print_options("Store options", store_options);
}

static _Noreturn void exit_with_help(const usage *how)
{
    printf("usage: %s%s%s [OPTION...]\n\n%s\n", how->command, *how->arguments ? " " : "",
           how->arguments, how->about);
    if (how->options) print_options("Options", how->options);
    print_store_options();
    printf("\nExample:\n  %s\n", how->example);
    exit(exit_status(GW_OK, NULL));
}

void exit_wrong_usage(const char *command, const char *format, ...)
{
    gw_error problem;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem.message, sizeof problem.message, format, arguments);
    va_end(arguments);
    say("%s: %s\nSee '%s --help'.", command, problem.message, command);
    exit(2);
}

const char *option_name(const char *word)
{
    if (word[0] != '-' || strchr("0123456789.", word[1])) return NULL;
    return word + (word[1] == '-' ? 2 : 1);
}

bool asks_for_help(const char *word)
{
    const char *name = option_name(word);
    return name && (strcmp(name, "help") == 0 || strcmp(name, "h") == 0);
}

static const option *find_option(const option *options, const char *name, size_t size)
{
    for (const option *o = options; o && o->name; o++)
        if (strlen(o->name) == size && strncmp(o->name, name, size) == 0) return o;
    return NULL;
}

static option running[64 + 1]; /* A copy, since messages may outlast the caller's. */

static bool is_own_option(gw_text name)
{
    return find_option(running, name.data, name.size) ||
           find_option(store_options, name.data, name.size);
}

/* Reads the option that `words` start with, and returns how many words it took. */
static int read_option(const usage *how, char *const *words, uint64_t *seen)
{
    const char *name = option_name(words[0]);
    const size_t size = strcspn(name, "=");
    const option *own = find_option(how->options, name, size);
    const option *o = own ? own : find_option(store_options, name, size);
    if (!o)
        exit_wrong_usage(how->command, "unknown option %.*s", (int)strcspn(words[0], "="),
                         words[0]);
    /* A store option may be repeated, so that an alias's can be overridden. */
    const uint64_t bit = own ? UINT64_C(1) << (own - how->options) : 0;
    const bool repeats = o->help && strstr(o->help, MAY_REPEAT);
    if (*seen & bit && !repeats) exit_wrong_usage(how->command, "--%s is given twice", o->name);
    *seen |= bit;

    const bool takes_next = o->placeholder && !name[size];
    if (takes_next && (!words[1] || strncmp(words[1], "--", 2) == 0))
        exit_wrong_usage(how->command, "--%s needs a value: %s", o->name, o->placeholder);
    const char *value = takes_next ? words[1] : name[size] ? name + size + 1 : "true";
    gw_error err;
    if (o->read(value, o->target, &err) != GW_OK)
        exit_wrong_usage(how->command, "--%s: %s", o->name, err.message);
    return takes_next ? 2 : 1;
}

/* NULL for the tutorial's default path, which is the same as giving none. */
static const char *catalog_of_zk_path(const usage *how, const char *path)
{
    static char catalog[256];
    path += strspn(path, "/");
    size_t size = strlen(path);
    while (size > 0 && path[size - 1] == '/')
        size--;
    if (size == 0 || size >= sizeof catalog)
        exit_wrong_usage(how->command, "--zkPath: expected a path such as /geomesa/ds/kafka");
    snprintf(catalog, sizeof catalog, "%.*s", (int)size, path);
    if (strcmp(catalog, "geomesa/ds/kafka") == 0) return NULL;
    for (char *slash = catalog; (slash = strchr(slash, '/'));)
        *slash = '-';
    return catalog;
}

static void print_notice(const char *message, void *ctx)
{
    (void)ctx;
    say("%s", message);
}

static gw_store_options chosen_store(const usage *how)
{
    gw_store_options store = common.store;
    if (common.timeout.given && common.timeout.value == 0)
        exit_wrong_usage(how->command, "--timeout must be more than 0");
    store.timeout_ms = common.timeout.value;
    store.replication_factor = common.replication_factor.value;
    store.notice = print_notice;
    if (common.zk_path && !store.catalog) store.catalog = catalog_of_zk_path(how, common.zk_path);
    if (common.zookeepers) say("-zookeepers is not needed: Geowake does not use ZooKeeper.");
    return store;
}

command_line parse_command_line(const usage *how, int argc, char **argv)
{
    command_line line = {.arguments = argv + 1};
    uint64_t seen = 0;
    bool options_ended = false;
    for (size_t i = 0; how->options && how->options[i].name; i++)
        running[i] = how->options[i];
    spell_options(is_own_option);
    for (int i = 1; i < argc;) {
        const char *name = options_ended ? NULL : option_name(argv[i]);
        if (!name)
            line.arguments[line.count++] = argv[i++];
        else if (!*name)
            options_ended = true, i++;
        else if (asks_for_help(argv[i]))
            exit_with_help(how);
        else
            i += read_option(how, argv + i, &seen);
    }
    line.arguments[line.count] = NULL;
    if (line.count < how->least) exit_wrong_usage(how->command, "expected %s", how->arguments);
    if (line.count > how->most)
        exit_wrong_usage(how->command, "unexpected argument '%s'%s", line.arguments[how->most],
                         how->most > 1 ? " (an argument with spaces needs quotes)" : "");
    line.store = chosen_store(how);
    return line;
}
