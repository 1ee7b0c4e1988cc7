/* Combining and writing what answers rest on. */
#ifndef GW_BASE_BASIS_H
#define GW_BASE_BASIS_H

#include "base/buffer.h"

#include <geowake/basis.h>

static inline bool gw_basis_is_whole(const gw_basis *basis)
{
    return !basis->partial && !basis->stale && !basis->partitions && !basis->thinned &&
           !basis->newest_only;
}

/* In kind: the times do not count. */
static inline bool gw_basis_differs(const gw_basis *a, const gw_basis *b)
{
    return a->partial != b->partial || a->stale != b->stale || a->newest_only != b->newest_only;
}

/* For an answer that rests on both. */
void gw_basis_include(gw_basis *basis, gw_basis other);

/* Appends a member for each way in which it falls short, each after a comma. */
void gw_json_add_basis(gw_buffer *object, const gw_basis *basis);

/* An object of those members, after `whole`. */
void gw_json_add_basis_object(gw_buffer *json, const gw_basis *basis);

#endif
