#include "pipeline/config.h"

#include "base/arena.h"
#include "base/files.h"
#include "base/text.h"
#include "filter/place.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_SECRET_SIZE = 1 << 20, MAX_WORD_SIZE = 40 };

gw_config gw_config_get(gw_config object, const char *key)
{
    const gw_json *json = gw_json_get(object.json, key);
    if (json && json->kind == GW_JSON_NULL) json = NULL;
    return (gw_config){object.definition, json, object.json ? object.json : object.parent, key};
}

gw_config gw_config_need(gw_config object, const char *key)
{
    gw_config field = gw_config_get(object, key);
    if (field.json && field.json->kind == GW_JSON_STRING && !gw_text_trim(field.json->text).size) {
        gw_config_fail(field, "must not be blank");
        field.json = NULL;
    } else if (!field.json) {
        gw_config_fail(field, "is required");
    }
    return field;
}

static gw_config at(gw_definition *definition, const gw_json *json)
{
    return (gw_config){definition, json, json ? json->parent : NULL, json ? json->key.data : ""};
}

gw_config gw_config_first(gw_config container)
{
    const gw_json *json = container.json;
    if (json && (json->kind == GW_JSON_ARRAY || json->kind == GW_JSON_OBJECT))
        return at(container.definition, json->first);
    container.parent = NULL; /* Marks an only item. */
    return container;
}

gw_config gw_config_next(gw_config item)
{
    return at(item.definition, item.parent ? item.json->next : NULL);
}

static void add_name(gw_buffer *name, const gw_json *json)
{
    if (!json || !json->parent) return;
    add_name(name, json->parent);
    if (json->parent->kind == GW_JSON_OBJECT) {
        gw_buffer_printf(name, "%s%.*s", name->size ? "." : "", GW_QUOTED(json->key));
        return;
    }
    size_t index = 0;
    for (const gw_json *each = json->parent->first; each != json; each = each->next)
        index++;
    gw_buffer_printf(name, "[%zu]", index);
}

const char *gw_config_name(gw_config config)
{
    gw_buffer name = {0};
    add_name(&name, config.json ? config.json : config.parent);
    if (!config.json) gw_buffer_printf(&name, "%s%s", name.size ? "." : "", config.key);
    const char *kept = gw_arena_copy(config.definition->arena, name.data, name.size);
    gw_buffer_free(&name);
    return kept ? kept : "";
}

void gw_config_fail(gw_config config, const char *format, ...)
{
    if (!gw_config_ok(config)) return;
    gw_error *error = &config.definition->error;
    char cause[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    const char *name = gw_config_name(config);
    gw_error_set(error, GW_ERR_INVALID, "%s%s%s", name, *name ? ": " : "", cause);
}

void gw_config_refuse(gw_config config, const gw_error *cause)
{
    if (cause->status != GW_ERR_NOMEM)
        gw_config_fail(config, "%s", cause->message);
    else if (gw_config_ok(config))
        config.definition->error = *cause;
}

void *gw_config_alloc(gw_config config, size_t size)
{
    if (!gw_config_ok(config)) return NULL;
    void *memory = gw_arena_alloc(config.definition->arena, size);
    if (!memory) (void)gw_fail_memory(&config.definition->error);
    return memory;
}

static const char *keep(gw_config config, gw_text text)
{
    char *copy = gw_config_alloc(config, text.size + 1);
    return copy ? memcpy(copy, text.data, text.size) : NULL;
}

/* Takes the first word off `words`. */
static bool next_word(const char **words, char separator, gw_text *word)
{
    *word = (gw_text){*words, (size_t)(strchrnul(*words, separator) - *words)};
    *words += word->size + ((*words)[word->size] != 0);
    return word->size > 0;
}

static void refuse_unknown(gw_config member, const char *names)
{
    gw_suggestion suggestion = {.wanted = member.json->key};
    gw_text name;
    for (const char *rest = names; next_word(&rest, ' ', &name);) {
        const char *candidate = keep(member, name);
        if (candidate) gw_suggestion_offer(&suggestion, candidate);
    }
    if (suggestion.best)
        gw_config_fail(member, "unknown field; did you mean %s?", suggestion.best);
    else
        gw_config_fail(member, "unknown field; the fields here are: %s", names);
}

void gw_config_allow(gw_config object, const char *names)
{
    if (object.json && object.json->kind != GW_JSON_OBJECT)
        gw_config_fail(object, "expected an object");
    for (gw_config member = gw_config_first(object); member.json && gw_config_ok(object);
         member = gw_config_next(member)) {
        gw_text name;
        bool is_known = false;
        for (const char *rest = names; !is_known && next_word(&rest, ' ', &name);)
            is_known = gw_text_equals(name, member.json->key);
        if (!is_known)
            refuse_unknown(member, names);
        else if (gw_json_get(object.json, member.key) != member.json)
            gw_config_fail(member, "is given twice");
    }
}

const char *gw_config_string(gw_config config, const char *otherwise)
{
    if (!config.json) return otherwise;
    const gw_text text = config.json->text;
    if (config.json->kind == GW_JSON_STRING && strlen(text.data) == text.size) return text.data;
    gw_config_fail(config, "expected text");
    return otherwise;
}

bool gw_config_boolean(gw_config config, bool otherwise)
{
    if (!config.json) return otherwise;
    if (config.json->kind == GW_JSON_TRUE || gw_text_is(config.json->text, "true")) return true;
    if (config.json->kind == GW_JSON_FALSE || gw_text_is(config.json->text, "false")) return false;
    gw_config_fail(config, "expected true or false");
    return otherwise;
}

int64_t gw_config_integer(gw_config config, int64_t least, int64_t most, int64_t otherwise)
{
    if (!config.json) return otherwise;
    int64_t integer;
    const gw_text text = gw_text_trim(config.json->text);
    if (gw_integer_parse(text, &integer) && integer >= least && integer <= most) return integer;
    gw_config_fail(config, "expected a whole number from %" PRId64 " to %" PRId64 "%s%.*s", least,
                   most, text.size ? ", not " : "", GW_QUOTED(text));
    return otherwise;
}

int64_t gw_config_duration(gw_config config, int64_t bare_unit_ms, int64_t otherwise)
{
    if (!config.json) return otherwise;
    double number;
    if (bare_unit_ms && gw_real_parse(gw_text_trim(config.json->text), &number)) {
        const int64_t count = gw_config_integer(config, 0, GW_TIME_MAX / bare_unit_ms, -1);
        return count < 0 ? otherwise : count * bare_unit_ms;
    }
    int64_t duration_ms;
    gw_error cause;
    if (gw_duration_parse(config.json->text.data, &duration_ms, &cause) == GW_OK)
        return duration_ms;
    gw_config_refuse(config, &cause);
    return otherwise;
}

double gw_config_distance(gw_config config, double otherwise)
{
    if (!config.json) return otherwise;
    double metres;
    gw_error cause;
    if (gw_distance_parse(config.json->text.data, &metres, &cause) == GW_OK) return metres;
    gw_config_refuse(config, &cause);
    return otherwise;
}

int64_t gw_config_size(gw_config config, int64_t otherwise)
{
    static const struct {
        const char *name;
        int64_t bytes;
    } UNITS[] = {{"", 1},          {"B", 1},     {"KiB", 1 << 10}, {"MiB", 1 << 20},
                 {"GiB", 1 << 30}, {"kB", 1000}, {"MB", 1000000},  {"GB", 1000000000}};
    if (!config.json) return otherwise;
    const gw_text text = config.json->text, digits = {text.data, strspn(text.data, "0123456789")};
    const gw_text unit = gw_text_trim(gw_text_of(text.data + digits.size));
    int64_t count;
    for (size_t i = 0; i < GW_COUNT_OF(UNITS); i++)
        if (gw_text_is(unit, UNITS[i].name) && gw_integer_parse(digits, &count) && count > 0 &&
            count <= INT64_MAX / UNITS[i].bytes)
            return count * UNITS[i].bytes;
    gw_config_fail(config, "expected a size above zero, such as 200KiB or 1MiB");
    return otherwise;
}

int gw_config_choice(gw_config config, const char *choices, int otherwise)
{
    if (!config.json) return otherwise;
    const gw_text given = gw_text_trim(config.json->text);
    gw_text choice;
    int index = 0;
    for (const char *rest = choices; next_word(&rest, '|', &choice); index++) {
        char word[MAX_WORD_SIZE];
        snprintf(word, sizeof word, "%.*s", GW_QUOTED(choice));
        if (gw_text_is(given, word)) return index;
    }
    gw_config_fail(config, "expected one of %s%s%.*s", choices, given.size ? ", not " : "",
                   GW_QUOTED(given));
    return otherwise;
}

const char *gw_config_file(gw_config config)
{
    const char *name = gw_config_string(config, NULL);
    if (!name || name[0] == '/') return name;
    const gw_file_path path = gw_file_path_of("%s/%s", config.definition->directory, name);
    return keep(config, gw_text_of(path.text));
}

const char *gw_config_readable_file(gw_config config)
{
    const char *path = gw_config_file(config);
    if (!path || access(path, R_OK) == 0) return path;
    gw_config_fail(config, "cannot read %s: %s", path, strerror(errno));
    return NULL;
}

const char *gw_config_contents(gw_config file, size_t limit)
{
    const char *path = gw_config_file(file), *kept = NULL;
    if (!path) return NULL;
    gw_buffer contents = {0};
    gw_error cause;
    if (gw_file_read(path, limit, &contents, &cause) == GW_OK)
        kept = keep(file, gw_without_bom(gw_buffer_text(&contents)));
    else
        gw_config_refuse(file, &cause);
    gw_buffer_free(&contents);
    return kept;
}

const char *gw_config_secret(gw_config config)
{
    if (!config.json || config.json->kind != GW_JSON_OBJECT) return gw_config_string(config, NULL);
    gw_config_allow(config, "file env");
    const gw_config file = gw_config_get(config, "file"), env = gw_config_get(config, "env");
    if (!file.json == !env.json) gw_config_fail(config, "expected either file or env");
    const char *contents = gw_config_contents(file, MAX_SECRET_SIZE);
    if (contents) {
        gw_text line = gw_text_of(contents);
        while (line.size && (line.data[line.size - 1] == '\n' || line.data[line.size - 1] == '\r'))
            line.size--;
        return keep(config, line);
    }
    const char *name = gw_config_string(env, NULL), *value = name ? getenv(name) : NULL;
    if (name && !value) gw_config_fail(env, "the environment variable %s is not set", name);
    return value ? keep(config, gw_text_of(value)) : NULL;
}

gw_filter *gw_config_filter(gw_config config)
{
    if (!config.json) return NULL;
    gw_buffer json = {0};
    if (config.json->kind == GW_JSON_OBJECT) gw_json_add(&json, config.json);
    const char *text = json.size ? gw_buffer_string(&json) : gw_config_string(config, NULL);
    gw_filter *filter = NULL;
    gw_error cause;
    if (text && gw_filter_parse(text, &filter, &cause) != GW_OK) {
        gw_filter_error_unname(&cause);
        gw_config_refuse(config, &cause);
    }
    if (json.failed) (void)gw_fail_memory(&config.definition->error);
    gw_buffer_free(&json);
    return filter;
}
