/* Takes public structs from programs that were built against another release's headers.
 *
 * A field that is added to a released struct goes at its end, and fills whole 8-byte words. In
 * padding, which programs need not zero, it could not be told from rubbish. */
#ifndef GW_BASE_FIT_H
#define GW_BASE_FIT_H

#include <alloca.h>
#include <geowake/schema.h>

/* Cuts, or fills with zeros. Does nothing if `to` is NULL. */
void gw_copy_fitted(void *to, size_t to_size, const void *from, size_t from_size);

/* Fails unless the bytes, which are fields that this release lacks, are zero. */
bool gw_check_unset(const void *fields, size_t size, const char *struct_name, gw_error *err);

/* Returns `given` if it has the size of `room`, or else its copy there; NULL if that cannot be. The
 * struct begins with a gw_type_options unless `given_type_size` is 0. */
const void *gw_fit(const void *given, size_t given_size, size_t given_type_size, void *room,
                   size_t room_size, const char *struct_name, gw_error *err);

/* Points `options`, unless it is NULL, at a whole `type` that lasts until the caller returns. A
 * compound literal would end with the `if` that tests this. */
#define GW_FIT_WITH_TYPE(type, options, size, type_size, err)                                      \
    (!(options) || ((options) = gw_fit(options, size, type_size, alloca(sizeof(type)),             \
                                       sizeof(type), #type, err)))
#define GW_FIT(type, options, size, err) GW_FIT_WITH_TYPE(type, options, size, 0, err)

#endif
