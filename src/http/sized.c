/* The public calls whose structs may be of another release. */
#include "base/fit.h"

#include <geowake/server.h>

gw_status gw_server_open_sized(size_t options_size, gw_store *store,
                               const gw_server_options *options, gw_server **server, gw_error *err)
{
    if (!GW_FIT(gw_server_options, options, options_size, err)) return GW_ERR_INVALID;
    return gw_server_open(store, options, server, err);
}
