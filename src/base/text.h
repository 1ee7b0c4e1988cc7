#ifndef GW_BASE_TEXT_H
#define GW_BASE_TEXT_H

#include <geowake/text.h>

/* For "%.*s" in a message, which quotes no more of a long value than a person needs. */
#define GW_QUOTED(text) (int)((text).size < 60 ? (text).size : 60), (text).data

bool gw_utf8_valid(gw_text text);

static inline bool gw_text_equals(gw_text a, gw_text b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* Ignores the case of ASCII letters. */
bool gw_text_is(gw_text text, const char *word);

/* Without ASCII white space at either end. */
gw_text gw_text_trim(gw_text text);

/* Finds the candidate most like a misspelt name. Start with {.wanted = name}, offer each
 * candidate, then read `best`, which stays NULL if none is close. */
typedef struct {
    gw_text wanted;
    const char *best;
    size_t best_distance;
} gw_suggestion;

void gw_suggestion_offer(gw_suggestion *suggestion, const char *candidate);

#endif
