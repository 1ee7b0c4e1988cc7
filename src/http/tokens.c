#include "http/tokens.h"

#include "base/arena.h"
#include "base/files.h"
#include "base/text.h"

#include <geowake/serving.h>

#include <stdlib.h>

enum { MAX_FILE_SIZE = 4 << 20, SHORTEST_SECRET = 16 };

static gw_status read_list(const gw_json *member, const gw_json **list, gw_error *err)
{
    bool is_list = member->kind == GW_JSON_ARRAY;
    for (const gw_json *item = member->first; is_list && item; item = item->next)
        is_list = item->kind == GW_JSON_STRING;
    *list = member;
    if (is_list) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "%s must be a list of strings, such as [\"ships\"]",
                   member->key.data);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static gw_status read_authorizations(const gw_json *member, gw_arena *arena, gw_token *token,
                                     gw_error *err)
{
    const gw_json *list;
    const gw_status status = read_list(member, &list, err);
    if (status != GW_OK || !list->count) return status;
    const char **names = (const char **)gw_arena_alloc(arena, list->count * sizeof *names);
    if (!names) return gw_fail_memory(err);
    size_t count = 0;
    for (const gw_json *item = list->first; item; item = item->next) {
        if (!item->text.size || strcspn(item->text.data, ",") != item->text.size)
            return gw_fail(err, GW_ERR_INVALID,
                           "give each authorization as a string of its own, with no comma");
        names[count++] = item->text.data;
    }
    qsort((void *)names, count, sizeof *names, compare_names);
    GW_SCOPED(gw_buffer_free) gw_buffer joined = {0};
    for (size_t i = 0; i < count; i++)
        gw_buffer_printf(&joined, "%s%s", i ? "," : "", names[i]);
    token->authorizations = gw_arena_copy(arena, joined.data, joined.size);
    return joined.failed || !token->authorizations ? gw_fail_memory(err) : GW_OK;
}

static gw_status read_secret(const gw_json *member, gw_token *token, gw_error *err)
{
    bool is_fit = member->kind == GW_JSON_STRING && member->text.size >= SHORTEST_SECRET;
    for (size_t i = 0; is_fit && i < member->text.size; i++)
        is_fit = member->text.data[i] > ' ' && member->text.data[i] < 0x7f;
    token->secret = member->text;
    if (is_fit) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID,
                   "token must be at least %d ASCII characters with no space; "
                   "'openssl rand -hex 16' makes one",
                   SHORTEST_SECRET);
}

static gw_status read_member(const gw_json *member, gw_arena *arena, gw_token *token, gw_error *err)
{
    const char *key = member->key.data;
    if (strcmp(key, "token") == 0) return read_secret(member, token, err);
    if (strcmp(key, "read") == 0) return read_list(member, &token->read, err);
    if (strcmp(key, "write") == 0) return read_list(member, &token->write, err);
    if (strcmp(key, "manage") == 0) return read_list(member, &token->manage, err);
    if (strcmp(key, "roles") == 0) return read_list(member, &token->roles, err);
    if (strcmp(key, "authorizations") == 0) return read_authorizations(member, arena, token, err);
    /* The key is not quoted: it may be a secret in the wrong place. */
    if (strcmp(key, "name") != 0)
        return gw_fail(
            err, GW_ERR_INVALID,
            "a member is none of name, token, read, write, manage, roles and authorizations");
    token->name = member->text.data;
    return member->kind == GW_JSON_STRING ? GW_OK
                                          : gw_fail(err, GW_ERR_INVALID, "name must be a string");
}

static gw_status add_token(const gw_json *entry, gw_arena *arena, gw_tokens *tokens, gw_error *err)
{
    gw_token *token = &tokens->items[tokens->count];
    token->authorizations = "";
    gw_status status = GW_OK;
    for (const gw_json *member = entry->kind == GW_JSON_OBJECT ? entry->first : NULL;
         member && status == GW_OK; member = member->next)
        status = read_member(member, arena, token, err);
    if (status == GW_OK && !token->secret.size)
        status = gw_fail(err, GW_ERR_INVALID, "expected an object with a member \"token\"");
    if (status == GW_OK && gw_tokens_find(tokens, token->secret))
        status = gw_fail(err, GW_ERR_INVALID, "an earlier entry has the same token");
    tokens->count++;
    if (status != GW_OK) gw_error_prefix(err, "entry %zu", tokens->count);
    return status;
}

static gw_status read_entries(gw_text text, gw_arena *arena, gw_tokens *tokens, gw_error *err)
{
    gw_json *root;
    gw_status status = gw_json_parse_lenient(text, arena, &root, err);
    if (status != GW_OK) return status;
    const gw_json *list = gw_json_get(root, "tokens");
    if (!list || list->kind != GW_JSON_ARRAY || !list->count)
        return gw_fail(err, GW_ERR_INVALID,
                       "expected {\"tokens\": [{\"token\": \"...\", \"read\": [\"*\"]}]}");
    tokens->items = gw_arena_alloc(arena, list->count * sizeof(gw_token));
    if (!tokens->items) return gw_fail_memory(err);
    for (const gw_json *entry = list->first; entry && status == GW_OK; entry = entry->next)
        status = add_token(entry, arena, tokens, err);
    return status;
}

gw_status gw_tokens_read(const char *path, gw_arena *arena, gw_tokens *tokens, gw_error *err)
{
    GW_SCOPED(gw_buffer_free) gw_buffer contents = {0};
    gw_status status = gw_file_read(path, MAX_FILE_SIZE, &contents, err);
    if (status != GW_OK) return status;
    status = read_entries(gw_buffer_text(&contents), arena, tokens, err);
    if (status != GW_OK) gw_error_prefix(err, "%s", path);
    return status;
}

static gw_status find_store(gw_tokens *tokens, gw_store *origin, const char *authorizations,
                            gw_store **found, gw_error *err)
{
    for (size_t i = 0; i < tokens->store_count; i++) {
        *found = tokens->stores[i];
        if (strcmp(gw_store_authorizations(*found), authorizations) == 0) return GW_OK;
    }
    const gw_status status = gw_store_open_for(origin, authorizations, found, err);
    if (status != GW_OK) return status;
    gw_store_restrict_labels(*found);
    tokens->stores[tokens->store_count++] = *found;
    return GW_OK;
}

gw_status gw_tokens_open_stores(gw_tokens *tokens, gw_store *store, gw_arena *arena, gw_error *err)
{
    tokens->stores = (gw_store **)gw_arena_alloc(arena, tokens->count * sizeof(gw_store *));
    if (!tokens->stores) return gw_fail_memory(err);
    gw_status status = GW_OK;
    for (size_t i = 0; status == GW_OK && i < tokens->count; i++) {
        gw_token *token = &tokens->items[i];
        status = find_store(tokens, store, token->authorizations, &token->store, err);
    }
    return status;
}

void gw_tokens_close_stores(gw_tokens *tokens)
{
    for (size_t i = 0; i < tokens->store_count; i++)
        gw_store_close(tokens->stores[i]);
}

bool gw_tokens_read_type(const gw_tokens *tokens, const gw_store *store, const char *type)
{
    for (size_t i = 0; i < tokens->count; i++)
        if (tokens->items[i].store == store && gw_token_list_has(tokens->items[i].read, type))
            return true;
    return false;
}

const gw_token *gw_tokens_find(const gw_tokens *tokens, gw_text secret)
{
    const gw_token *found = NULL;
    for (const gw_token *token = tokens->items; token < tokens->items + tokens->count; token++) {
        volatile size_t difference = token->secret.size ^ secret.size;
        for (size_t i = 0; i < token->secret.size && secret.size; i++)
            difference |= (uint8_t)(token->secret.data[i] ^ secret.data[i < secret.size ? i : 0]);
        if (!difference) found = token;
    }
    return found;
}

bool gw_token_list_has(const gw_json *list, const char *name)
{
    for (const gw_json *item = list ? list->first : NULL; item; item = item->next)
        if (gw_text_is(item->text, "*") || gw_text_equals(item->text, gw_text_of(name)))
            return true;
    return false;
}
