#include "base/fit.h"

#include "base/error.h"

void gw_copy_fitted(void *to, size_t to_size, const void *from, size_t from_size)
{
    if (!to) return;
    memset(to, 0, to_size);
    memcpy(to, from, from_size < to_size ? from_size : to_size);
}

bool gw_check_unset(const void *fields, size_t size, const char *struct_name, gw_error *err)
{
    for (size_t i = 0; i < size; i++) {
        if (!((const char *)fields)[i]) continue;
        gw_error_set(err, GW_ERR_INVALID,
                     "%s has a field set that libgeowake " GW_VERSION
                     " does not know: the program needs a later release",
                     struct_name);
        return false;
    }
    return true;
}

static bool take(char *to, size_t to_size, const char *from, size_t from_size,
                 const char *struct_name, gw_error *err)
{
    gw_copy_fitted(to, to_size, from, from_size);
    return from_size <= to_size ||
           gw_check_unset(from + to_size, from_size - to_size, struct_name, err);
}

const void *gw_fit(const void *given, size_t given_size, size_t given_type_size, void *room,
                   size_t room_size, const char *struct_name, gw_error *err)
{
    const size_t type_size = given_type_size ? sizeof(gw_type_options) : 0;
    if (given_size == room_size && given_type_size == type_size) return given;
    const bool fits =
        take(room, type_size, given, given_type_size, "gw_type_options", err) &&
        take((char *)room + type_size, room_size - type_size, (const char *)given + given_type_size,
             given_size - given_type_size, struct_name, err);
    return fits ? room : NULL;
}
