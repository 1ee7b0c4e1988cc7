/* Every response says what it rests on: that of each view or history which its request read. */
#include "http/parts.h"

void gw_http_rest_on(gw_http_request *request, const gw_view_hold *hold)
{
    gw_basis basis = gw_view_basis(hold->shared->view);
    basis.newest_only &= !hold->is_unqueried;
    gw_basis_include(&request->basis, basis);
}

gw_basis *gw_http_basis(gw_http_request *request)
{
    for (const gw_view_hold *hold = request->holds; hold; hold = hold->next)
        if (hold->is_read) gw_http_rest_on(request, hold);
    return &request->basis;
}

void gw_http_add_basis_headers(gw_http_request *request)
{
    const gw_basis *basis = gw_http_basis(request);
    char time[GW_TIME_TEXT_SIZE];
    if (basis->partial) gw_http_add_header(request, "Geowake-Partial", "true");
    if (basis->stale)
        gw_http_add_header(request, "Geowake-As-Of", gw_time_format(basis->as_of_ms, time));
    if (basis->thinned)
        gw_http_add_header(request, "Geowake-Thinned-Before",
                           gw_time_format(basis->thinned_before_ms, time));
    if (basis->newest_only)
        gw_http_add_header(request, "Geowake-Events-From",
                           gw_time_format(basis->events_from_ms, time));
    if (basis->partitions) gw_http_add_header(request, "Geowake-Partitions", basis->partitions);
}
