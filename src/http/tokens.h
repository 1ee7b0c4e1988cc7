/* The tokens file. No message quotes a token. */
#ifndef GW_HTTP_TOKENS_H
#define GW_HTTP_TOKENS_H

#include "base/json.h"

#include <geowake/store.h>

typedef struct {
    const char *name;
    gw_text secret;
    const gw_json *read, *write, *manage, *roles; /* Arrays of strings, or NULL. */
    const char *authorizations;                   /* Sorted, with commas between. */
    gw_store *store;                              /* That has those authorizations. */
} gw_token;

typedef struct {
    gw_token *items;
    size_t count;
    gw_store **stores; /* One for each set of authorizations. */
    size_t store_count;
} gw_tokens;

/* The tokens borrow from `arena`. There is at least one. */
gw_status gw_tokens_read(const char *path, gw_arena *arena, gw_tokens *tokens, gw_error *err);

/* Tokens with the same authorizations share a store, and so its views. No token inherits those of
 * `store`. */
gw_status gw_tokens_open_stores(gw_tokens *tokens, gw_store *store, gw_arena *arena, gw_error *err);
void gw_tokens_close_stores(gw_tokens *tokens);

/* Whether a token of that store may read the type. */
bool gw_tokens_read_type(const gw_tokens *tokens, const gw_store *store, const char *type);

/* NULL if there is none. The time that it takes says nothing of how near `secret` came. */
const gw_token *gw_tokens_find(const gw_tokens *tokens, gw_text secret);

/* Whether one of a token's lists has `name` or `*`. */
bool gw_token_list_has(const gw_json *list, const char *name);

#endif
