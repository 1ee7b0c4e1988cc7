/* What an attribute may hold. Writing and reading both go by these rules. */
#ifndef GW_FEATURE_RULES_H
#define GW_FEATURE_RULES_H

#include "base/error.h"
#include "base/text.h"
#include "feature/schema.h"
#include "geo/geometry.h"

#include <inttypes.h>

/* For a value whose kind is already right, and that is no list, map or geometry. */
static inline gw_status gw_scalar_check(const gw_value *value, gw_error *err)
{
    if (value->kind == GW_STRING && !gw_utf8_valid(value->text))
        return gw_fail(err, GW_ERR_INVALID, "the text is not UTF-8");
    if (value->kind == GW_INTEGER && (value->integer < INT32_MIN || value->integer > INT32_MAX))
        return gw_fail(err, GW_ERR_INVALID, "%" PRId64 " does not fit an Integer", value->integer);
    if (gw_kind_is_time(value->kind) &&
        (value->time_ms < GW_TIME_MIN || value->time_ms > GW_TIME_MAX))
        return gw_fail(err, GW_ERR_INVALID, "%" PRId64 " ms is outside the years 0001 to 9999",
                       value->time_ms);
    return GW_OK;
}

static inline gw_status gw_attribute_geometry_check(const gw_schema *schema,
                                                    const gw_attribute *attribute,
                                                    const gw_geometry *geometry, gw_error *err)
{
    const gw_status status = gw_geometry_check(geometry, &schema->crs, err);
    if (status != GW_OK || attribute->geometry_type == GW_ANY_GEOMETRY) return status;
    const gw_geometry_type type = geometry->wkb.data ? gw_geometry_type_of(geometry) : GW_POINT;
    if (type == attribute->geometry_type) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "expected a %s, got a %s", attribute->type_name,
                   gw_geometry_type_name(type));
}

static inline gw_status gw_attribute_count_check(const gw_schema *schema, size_t count,
                                                 gw_error *err)
{
    if (count <= schema->attribute_count) return GW_OK;
    return gw_fail(err, GW_ERR_INVALID, "%zu values, but %s has %zu attributes", count,
                   schema->name, schema->attribute_count);
}

/* The kinds of a list's or map's items at even and at odd places. */
static inline gw_kind gw_item_kind(const gw_attribute *attribute, size_t place)
{
    return attribute->kind == GW_MAP && place % 2 == 0 ? attribute->key_kind : attribute->item_kind;
}

#endif
