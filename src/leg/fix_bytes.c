#include "leg/fix_bytes.h"

#include "feature/value_bytes.h"

void gw_put_time(gw_buffer *out, int64_t time_ms)
{
    gw_buffer_add_varint(out, (uint64_t)time_ms);
}

int64_t gw_take_time(gw_unread *in)
{
    const int64_t time_ms = (int64_t)gw_take_varint(in);
    in->failed |= time_ms < -8 * GW_TIME_MAX || time_ms > 8 * GW_TIME_MAX;
    return in->failed ? 0 : time_ms;
}

void gw_put_fix(gw_buffer *out, const gw_fix *fix)
{
    gw_put_time(out, fix->time_ms);
    gw_put_real(out, fix->point.x);
    gw_put_real(out, fix->point.y);
}

gw_fix gw_take_fix(gw_unread *in)
{
    gw_fix fix = {.time_ms = gw_take_time(in)};
    fix.point.x = gw_take_real(in);
    fix.point.y = gw_take_real(in);
    in->failed |= !(fabs(fix.point.x) + fabs(fix.point.y) <= 2 * GW_PLANE_LIMIT);
    return in->failed ? (gw_fix){0} : fix;
}
