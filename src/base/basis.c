#include "base/basis.h"

#include "base/error.h"
#include "base/json.h"

#include <geowake/text.h>

void gw_basis_include(gw_basis *basis, gw_basis other)
{
    if (other.partial && (!basis->partial || other.gone_before_ms > basis->gone_before_ms)) {
        basis->gone_before_ms = other.gone_before_ms;
        basis->gone_from = other.gone_from;
    }
    if (other.stale && (!basis->stale || other.as_of_ms < basis->as_of_ms))
        basis->as_of_ms = other.as_of_ms;
    if (other.thinned && (!basis->thinned || other.thinned_before_ms > basis->thinned_before_ms))
        basis->thinned_before_ms = other.thinned_before_ms;
    if (other.newest_only && (!basis->newest_only || other.events_from_ms > basis->events_from_ms))
        basis->events_from_ms = other.events_from_ms;
    basis->newest_only |= other.newest_only;
    basis->thinned |= other.thinned;
    basis->partial |= other.partial;
    basis->stale |= other.stale;
    if (other.partitions) basis->partitions = other.partitions;
}

void gw_json_add_basis(gw_buffer *object, const gw_basis *basis)
{
    char time[GW_TIME_TEXT_SIZE];
    if (basis->partial) gw_buffer_add_string(object, ",\"partial\":true");
    if (basis->stale)
        gw_buffer_printf(object, ",\"asOf\":\"%s\"", gw_time_format(basis->as_of_ms, time));
    if (basis->thinned)
        gw_buffer_printf(object, ",\"thinnedBefore\":\"%s\"",
                         gw_time_format(basis->thinned_before_ms, time));
    if (basis->newest_only)
        gw_buffer_printf(object, ",\"eventsFrom\":\"%s\"",
                         gw_time_format(basis->events_from_ms, time));
    if (basis->partitions) gw_json_add_after(object, ",\"partitions\":", basis->partitions);
}

void gw_json_add_basis_object(gw_buffer *json, const gw_basis *basis)
{
    gw_buffer_printf(json, "{\"whole\":%s", gw_basis_is_whole(basis) ? "true" : "false");
    gw_json_add_basis(json, basis);
    gw_buffer_add_char(json, '}');
}

void gw_basis_explain(const gw_basis *basis, const char *type_name, gw_notice_fn notice, void *ctx)
{
    const gw_notifier notifier = {notice, ctx};
    char time[GW_TIME_TEXT_SIZE];
    if (basis->partial)
        gw_notify(&notifier, "This answer is partial: some records of %s from before %s are gone.",
                  basis->gone_from ? basis->gone_from : type_name,
                  gw_time_format(basis->gone_before_ms, time));
    if (basis->stale)
        gw_notify(&notifier, "This answer is stale: it may lack what was written to %s after %s.",
                  type_name, gw_time_format(basis->as_of_ms, time));
    if (basis->thinned)
        gw_notify(&notifier,
                  "This answer is thinned: %s has only some of its versions from before %s.",
                  type_name, gw_time_format(basis->thinned_before_ms, time));
    if (basis->newest_only)
        gw_notify(&notifier, "This live view holds only the newest events of %s: those from %s on.",
                  type_name, gw_time_format(basis->events_from_ms, time));
    if (basis->partitions)
        gw_notify(&notifier, "This answer covers only some partitions of %s: %s.", type_name,
                  basis->partitions);
}
