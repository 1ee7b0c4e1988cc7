/* What a request's URL asks. */
#include "base/arena.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/time.h"
#include "http/parts.h"
#include "http/search.h"

#include <inttypes.h>

bool gw_http_pair_add(gw_http_request *request, gw_http_pair **list, const char *name,
                      const char *value)
{
    gw_http_pair *pair = name && value ? gw_arena_alloc(request->arena, sizeof *pair) : NULL;
    if (!pair) return false;
    *pair = (gw_http_pair){.name = name, .value = value, .next = *list};
    *list = pair;
    return true;
}

gw_status gw_http_decode(gw_http_request *request, gw_text encoded, const char **decoded,
                         gw_error *err)
{
    char *out = gw_arena_copy(request->arena, encoded.data, encoded.size);
    if (!out) return gw_fail_memory(err);
    size_t size = 0;
    for (size_t i = 0; i < encoded.size; i++) {
        const char *c = encoded.data + i;
        /* A `%` that begins no escape stands for itself, as in a LIKE pattern typed by hand. */
        const bool is_escape =
            *c == '%' && i + 2 < encoded.size && gw_hex_digit(c[1]) >= 0 && gw_hex_digit(c[2]) >= 0;
        out[size++] = (char)(is_escape ? gw_hex_digit(c[1]) * 16 + gw_hex_digit(c[2]) : *c);
        if (is_escape) i += 2;
    }
    out[size] = 0;
    *decoded = out;
    if (strlen(out) == size && gw_utf8_valid((gw_text){out, size})) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID,
                   "the URL is not UTF-8 text once it is decoded; write a %% itself as %%25");
}

void gw_buffer_add_url_part(gw_buffer *buffer, const char *text)
{
    uint8_t *out = gw_buffer_reserve(buffer, 3 * strlen(text));
    if (!out) return;
    for (const char *c = text; *c; c++) {
        /* Of the characters from `,` to `:`, only the slash means something. */
        if ((*c >= ',' && *c <= ':' && *c != '/') || gw_is_letter(*c) || *c == '_' || *c == '~') {
            *out++ = (uint8_t)*c;
            continue;
        }
        *out++ = '%';
        *out++ = (uint8_t) "0123456789ABCDEF"[(uint8_t)*c >> 4];
        *out++ = (uint8_t) "0123456789ABCDEF"[*c & 15];
    }
    buffer->size = (size_t)(out - buffer->data);
}

static gw_http_pair *find(gw_http_pair *list, const char *name)
{
    while (list && (list->name[0] != name[0] || strcmp(list->name, name) != 0))
        list = list->next;
    return list;
}

const char *gw_http_path_value(const gw_http_request *request, const char *name)
{
    const gw_http_pair *pair = find(request->path_values, name);
    return pair ? pair->value : NULL;
}

/* Clients copy the parameters of their connection URL, so one may come twice with one value. */
const char *gw_http_parameter(gw_http_request *request, const char *name)
{
    gw_http_pair *first = find(request->parameters, name);
    for (gw_http_pair *pair = first; pair; pair = find(pair->next, name)) {
        pair->is_asked = true;
        pair->is_read = pair == first || strcmp(pair->value, first->value) == 0;
    }
    if (!first && request->missed_count < GW_HTTP_MOST_MISSED)
        request->missed[request->missed_count++] = name;
    return first ? first->value : NULL;
}

/* The list has the last first. */
static bool add_parameters(const gw_http_pair *pair, const char *without, gw_buffer *url)
{
    if (!pair) return false;
    const bool has_earlier = add_parameters(pair->next, without, url);
    if (without && strcmp(pair->name, without) == 0) return has_earlier;
    gw_buffer_add_char(url, has_earlier ? '&' : '?');
    gw_buffer_add_url_part(url, pair->name);
    gw_buffer_add_char(url, '=');
    gw_buffer_add_url_part(url, pair->value);
    return true;
}

bool gw_http_add_parameters(const gw_http_request *request, const char *without, gw_buffer *url)
{
    return add_parameters(request->parameters, without, url);
}

uint64_t gw_http_hash_parameters(const gw_http_request *request, const char *without, uint64_t seed)
{
    uint64_t sum = seed;
    for (const gw_http_pair *pair = request->parameters; pair; pair = pair->next)
        if (strcmp(pair->name, without) != 0 && find(request->parameters, pair->name) == pair)
            sum += gw_hash(pair->value, strlen(pair->value),
                           gw_hash(pair->name, strlen(pair->name), seed));
    return sum;
}

static gw_status refuse_unknown(const gw_http_request *request, const char *name, gw_error *err)
{
    gw_suggestion like = {.wanted = gw_text_of(name)};
    for (size_t i = 0; i < request->missed_count; i++)
        gw_suggestion_offer(&like, request->missed[i]);
    const gw_schema *schema = request->searched;
    for (size_t i = 0; schema && i < schema->attribute_count; i++)
        if (gw_http_is_plain(&schema->attributes[i]))
            gw_suggestion_offer(&like, schema->attributes[i].name);
    if (!like.best)
        return gw_fail(err, GW_ERR_INVALID, "there is no parameter '%.100s' here", name);
    return gw_fail(err, GW_ERR_INVALID, "there is no parameter '%.100s' here; did you mean %s?",
                   name, like.best);
}

gw_status gw_http_refuse_unread(gw_http_request *request, gw_error *err)
{
    for (const gw_http_pair *pair = request->parameters; pair; pair = pair->next) {
        if (pair->is_read) continue;
        if (!pair->is_asked) return refuse_unknown(request, pair->name, err);
        return gw_fail(err, GW_ERR_INVALID,
                       "the parameter %.100s is given twice, with different values", pair->name);
    }
    return GW_OK;
}

gw_status gw_http_integer(gw_http_request *request, const char *name, int64_t least, int64_t most,
                          int64_t *value, gw_error *err)
{
    const char *text = gw_http_parameter(request, name);
    if (!text || (gw_integer_parse(gw_text_of(text), value) && *value >= least && *value <= most))
        return GW_OK;
    if (most == INT64_MAX)
        return gw_fail(err, GW_ERR_INVALID, "%s is '%.60s', expected a whole number from %" PRId64,
                       name, text, least);
    return gw_fail(err, GW_ERR_INVALID,
                   "%s is '%.60s', expected a whole number from %" PRId64 " to %" PRId64, name,
                   text, least, most);
}

int64_t gw_http_pin_now(gw_http_request *request, int64_t now_ms)
{
    if (now_ms || !request->now_ms) request->now_ms = now_ms ? now_ms : gw_now_ms();
    return request->now_ms;
}

/* A copy. The `+` of a zone that was typed into a URL arrives as a space. */
static const char *with_plus(gw_http_request *request, gw_text text)
{
    char *copy = gw_arena_copy(request->arena, text.data, text.size);
    char *space = copy ? strrchr(copy, ' ') : NULL;
    if (space && gw_is_digit(space[1]) &&
        (space == copy || memchr(copy, ':', (size_t)(space - copy))))
        *space = '+';
    return copy;
}

gw_status gw_http_parse_time(gw_http_request *request, const char *name, gw_text text,
                             int64_t *time_ms, gw_error *err)
{
    const char *mended = with_plus(request, text);
    if (!mended) return gw_fail_memory(err);
    const gw_status status = gw_time_parse_at(mended, gw_http_pin_now(request, 0), time_ms, err);
    if (status != GW_OK) gw_error_prefix(err, "%s", name);
    return status;
}

/* The list has the last first. */
static gw_status read_ids(gw_question *question, gw_option option, gw_http_pair *pair,
                          gw_error *err)
{
    if (!pair) return GW_OK;
    pair->is_read = true;
    const gw_status status = read_ids(question, option, find(pair->next, pair->name), err);
    return status == GW_OK ? gw_question_put(question, option, pair->value, err) : status;
}

static gw_status read_option(gw_http_request *request, gw_option option, const char *name,
                             gw_error *err)
{
    const char *text = gw_http_parameter(request, name);
    if (!text) return GW_OK;
    const gw_option_row *row = &gw_option_rows[option];
    gw_question *question = &request->question;
    if (option == GW_OPTION_ID || option == GW_OPTION_ID_LIST)
        return read_ids(question, option, find(request->parameters, name), err);
    if (!*text && option == GW_OPTION_COLUMNS) text = "fid";
    /* Forms send the fields that were left empty. */
    if (!*text && option != GW_OPTION_CRS &&
        (!row->read || row->topic & (GW_TOPIC_GROUPS | GW_TOPIC_BUCKETS)))
        return GW_OK;
    if (row->topic & (GW_TOPIC_MOMENT | GW_TOPIC_SPAN) || option == GW_OPTION_TIME_ZONE) {
        question->now_ms = gw_http_pin_now(request, 0);
        text = with_plus(request, gw_text_of(text));
    }
    const gw_status status = gw_question_put(question, option, text, err);
    if (status != GW_OK) gw_error_prefix(err, "%s", name);
    return status;
}

gw_status gw_http_read_topics(gw_http_request *request, int topics, const gw_schema *schema,
                              gw_error *err)
{
    const gw_setting *of = request->question.of;
    gw_status status = GW_OK;
    topics &= ~request->read_topics;
    request->read_topics |= topics;
    for (gw_option i = 0; topics && status == GW_OK && i < GW_OPTIONS; i++) {
        const gw_option_row *row = &gw_option_rows[i];
        if (!(row->topic & topics)) continue;
        if (row->parameter) status = read_option(request, i, row->parameter, err);
        const char *name = row->option.name;
        if (status == GW_OK && !of[i].text && gw_http_is_unasked(request, name) &&
            (!schema || gw_schema_index(schema, name) < 0))
            status = read_option(request, i, name, err);
    }
    return status;
}

gw_status gw_http_read_options(gw_http_request *request, const gw_schema *schema, gw_error *err)
{
    return gw_http_read_topics(request, request->route->topics, schema, err);
}

bool gw_http_is_unasked(const gw_http_request *request, const char *name)
{
    const gw_http_pair *pair = find(request->parameters, name);
    return pair && !pair->is_asked;
}

gw_status gw_http_duration(gw_http_request *request, const char *name, int64_t *duration_ms,
                           gw_error *err)
{
    const char *text = gw_http_parameter(request, name);
    const gw_status status = text ? gw_duration_parse(text, duration_ms, err) : GW_OK;
    if (status != GW_OK) gw_error_prefix(err, "%s", name);
    return status;
}
