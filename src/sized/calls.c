/* The public calls whose structs may be of another release. */
#include "base/fit.h"

#include <geowake/geowake.h>

gw_status gw_table_open_sized(size_t options_size, const gw_schema *schema,
                              const gw_output_options *options, gw_table **table, gw_error *err)
{
    if (!GW_FIT(gw_output_options, options, options_size, err)) return GW_ERR_INVALID;
    return gw_table_open(schema, options, table, err);
}

gw_status gw_arrow_write_sized(size_t options_size, size_t type_size, gw_store *store,
                               struct ArrowArrayStream *stream, const gw_arrow_options *options,
                               uint64_t *written, gw_error *err)
{
    if (!GW_FIT_WITH_TYPE(gw_arrow_options, options, options_size, type_size, err))
        return GW_ERR_INVALID;
    return gw_arrow_write(store, stream, options, written, err);
}

gw_status gw_cursor_open_sized(size_t options_size, size_t order_size, gw_type *type,
                               const gw_cursor_options *options, gw_cursor **cursor, gw_error *err)
{
    if (!GW_FIT(gw_cursor_options, options, options_size, err)) return GW_ERR_INVALID;
    gw_cursor_options whole = options ? *options : (gw_cursor_options){0};
    if (!GW_FIT(gw_cursor_order, whole.order, order_size, err)) return GW_ERR_INVALID;
    return gw_cursor_open(type, &whole, cursor, err);
}

gw_status gw_type_history_sized(size_t query_size, gw_type *type, const gw_history_query *query,
                                gw_feature_fn visit, void *ctx, gw_error *err)
{
    if (!GW_FIT(gw_history_query, query, query_size, err)) return GW_ERR_INVALID;
    return gw_type_history(type, query, visit, ctx, err);
}

gw_status gw_type_count_sized(size_t query_size, gw_type *type, const gw_history_query *query,
                              uint64_t *count, gw_error *err)
{
    if (!GW_FIT(gw_history_query, query, query_size, err)) return GW_ERR_INVALID;
    return gw_type_count(type, query, count, err);
}

gw_status gw_type_group_sized(size_t query_size, size_t grouping_size, gw_type *type,
                              const gw_history_query *query, const gw_grouping *grouping,
                              gw_groups **groups, gw_error *err)
{
    if (!GW_FIT(gw_history_query, query, query_size, err) ||
        !GW_FIT(gw_grouping, grouping, grouping_size, err))
        return GW_ERR_INVALID;
    return gw_type_group(type, query, grouping, groups, err);
}

gw_status gw_type_track_sized(size_t query_size, gw_type *type, const gw_history_query *query,
                              gw_track **track, gw_error *err)
{
    if (!GW_FIT(gw_history_query, query, query_size, err)) return GW_ERR_INVALID;
    return gw_type_track(type, query, track, err);
}

gw_status gw_type_status_sized(size_t info_size, gw_type *type, gw_type_info *info, gw_error *err)
{
    gw_type_info whole = {0};
    const gw_status status = gw_type_status(type, info ? &whole : NULL, err);
    gw_copy_fitted(info, info_size, &whole, sizeof whole);
    return status;
}

gw_status gw_ingest_sized(size_t options_size, size_t type_size, size_t report_size,
                          gw_store *store, const gw_ingest_input *inputs, size_t input_count,
                          const gw_ingest_options *options, gw_ingest_report *report, gw_error *err)
{
    gw_ingest_report whole = {0};
    const gw_status status =
        GW_FIT_WITH_TYPE(gw_ingest_options, options, options_size, type_size, err)
            ? gw_ingest(store, inputs, input_count, options, report ? &whole : NULL, err)
            : GW_ERR_INVALID;
    gw_copy_fitted(report, report_size, &whole, sizeof whole);
    return status;
}

gw_status gw_output_open_sized(size_t options_size, const gw_schema *schema,
                               const gw_output_options *options, gw_output **output, gw_error *err)
{
    if (!GW_FIT(gw_output_options, options, options_size, err)) return GW_ERR_INVALID;
    return gw_output_open(schema, options, output, err);
}

gw_status gw_type_export_sized(size_t options_size, size_t report_size, gw_type *type,
                               const char *directory, const gw_export_options *options,
                               gw_export_report *report, gw_error *err)
{
    gw_export_report whole = {0};
    const gw_status status = GW_FIT(gw_export_options, options, options_size, err)
                                 ? gw_type_export(type, directory, options, &whole, err)
                                 : GW_ERR_INVALID;
    gw_copy_fitted(report, report_size, &whole, sizeof whole);
    return status;
}

gw_status gw_view_query_sized(size_t query_size, gw_view *view, const gw_query *query,
                              gw_feature_fn visit, void *ctx, gw_error *err)
{
    if (!GW_FIT(gw_query, query, query_size, err)) return GW_ERR_INVALID;
    return gw_view_query(view, query, visit, ctx, err);
}

gw_status gw_view_count_sized(size_t query_size, gw_view *view, const gw_query *query,
                              uint64_t *count, gw_error *err)
{
    if (!GW_FIT(gw_query, query, query_size, err)) return GW_ERR_INVALID;
    return gw_view_count(view, query, count, err);
}

gw_status gw_view_explain_sized(size_t query_size, gw_view *view, const gw_query *query, FILE *out,
                                gw_error *err)
{
    if (!GW_FIT(gw_query, query, query_size, err)) return GW_ERR_INVALID;
    return gw_view_explain(view, query, out, err);
}

gw_status gw_view_group_sized(size_t query_size, size_t grouping_size, gw_view *view,
                              const gw_query *query, const gw_grouping *grouping,
                              gw_groups **groups, gw_error *err)
{
    if (!GW_FIT(gw_query, query, query_size, err) ||
        !GW_FIT(gw_grouping, grouping, grouping_size, err))
        return GW_ERR_INVALID;
    return gw_view_group(view, query, grouping, groups, err);
}

gw_status gw_view_explain_groups_sized(size_t query_size, size_t grouping_size, gw_view *view,
                                       const gw_query *query, const gw_grouping *grouping,
                                       FILE *out, gw_error *err)
{
    if (!GW_FIT(gw_query, query, query_size, err) ||
        !GW_FIT(gw_grouping, grouping, grouping_size, err))
        return GW_ERR_INVALID;
    return gw_view_explain_groups(view, query, grouping, out, err);
}

gw_status gw_type_ask_sized(size_t receiver_size, size_t answer_size, gw_type *type,
                            const gw_question *question, const gw_receiver *receiver,
                            gw_answer *answer, gw_error *err)
{
    gw_answer whole = {0};
    const gw_status status =
        GW_FIT(gw_receiver, receiver, receiver_size, err)
            ? gw_type_ask(type, question, receiver, answer ? &whole : NULL, err)
            : GW_ERR_INVALID;
    gw_copy_fitted(answer, answer_size, &whole, sizeof whole);
    return status;
}

gw_status gw_view_ask_sized(size_t receiver_size, size_t answer_size, gw_view *view,
                            const gw_question *question, const gw_receiver *receiver,
                            gw_answer *answer, gw_error *err)
{
    gw_answer whole = {0};
    const gw_status status =
        GW_FIT(gw_receiver, receiver, receiver_size, err)
            ? gw_view_ask(view, question, receiver, answer ? &whole : NULL, err)
            : GW_ERR_INVALID;
    gw_copy_fitted(answer, answer_size, &whole, sizeof whole);
    return status;
}

gw_status gw_store_open_sized(size_t options_size, const gw_store_options *options,
                              gw_store **store, gw_error *err)
{
    if (!GW_FIT(gw_store_options, options, options_size, err)) return GW_ERR_INVALID;
    return gw_store_open(options, store, err);
}

gw_status gw_store_create_type_sized(size_t options_size, gw_store *store,
                                     const gw_type_options *options, gw_type **type, gw_error *err)
{
    if (!GW_FIT(gw_type_options, options, options_size, err)) return GW_ERR_INVALID;
    return gw_store_create_type(store, options, type, err);
}

gw_status gw_store_ensure_type_sized(size_t options_size, gw_store *store,
                                     const gw_type_options *options, gw_type **type, gw_error *err)
{
    if (!GW_FIT(gw_type_options, options, options_size, err)) return GW_ERR_INVALID;
    return gw_store_ensure_type(store, options, type, err);
}

gw_status gw_store_attach_type_sized(size_t options_size, gw_store *store,
                                     const gw_type_options *options, const char *topic,
                                     gw_type **type, gw_error *err)
{
    if (!GW_FIT(gw_type_options, options, options_size, err)) return GW_ERR_INVALID;
    return gw_store_attach_type(store, options, topic, type, err);
}

gw_status gw_type_create_layer_sized(size_t options_size, gw_type *type,
                                     const gw_layer_options *options, gw_type **layer,
                                     gw_error *err)
{
    if (!GW_FIT(gw_layer_options, options, options_size, err)) return GW_ERR_INVALID;
    return gw_type_create_layer(type, options, layer, err);
}

gw_status gw_type_alter_sized(size_t alteration_size, gw_type *type,
                              const gw_alteration *alteration, gw_error *err)
{
    if (!GW_FIT(gw_alteration, alteration, alteration_size, err)) return GW_ERR_INVALID;
    return gw_type_alter(type, alteration, err);
}

gw_status gw_view_open_live_sized(size_t options_size, gw_type *type,
                                  const gw_live_options *options, gw_view **view, gw_error *err)
{
    if (!GW_FIT(gw_live_options, options, options_size, err)) return GW_ERR_INVALID;
    return gw_view_open_live(type, options, view, err);
}

gw_status gw_view_open_replay_sized(size_t options_size, gw_type *type,
                                    const gw_replay_options *options, gw_view **view, gw_error *err)
{
    if (!GW_FIT(gw_replay_options, options, options_size, err)) return GW_ERR_INVALID;
    return gw_view_open_replay(type, options, view, err);
}

void gw_writer_count_sized(size_t size, gw_writer *writer, gw_writer_counts *result)
{
    const gw_writer_counts whole = gw_writer_count(writer);
    gw_copy_fitted(result, size, &whole, sizeof whole);
}

gw_status gw_view_subscribe_sized(size_t query_size, size_t options_size, gw_view *view,
                                  const gw_query *query, const gw_subscription_options *options,
                                  gw_subscription **subscription, gw_error *err)
{
    if (!GW_FIT(gw_query, query, query_size, err) ||
        !GW_FIT(gw_subscription_options, options, options_size, err))
        return GW_ERR_INVALID;
    return gw_view_subscribe(view, query, options, subscription, err);
}

gw_status gw_type_subscribe_sized(size_t query_size, size_t options_size, gw_type *type,
                                  const gw_query *query, const gw_subscription_options *options,
                                  gw_subscription **subscription, gw_error *err)
{
    if (!GW_FIT(gw_query, query, query_size, err) ||
        !GW_FIT(gw_subscription_options, options, options_size, err))
        return GW_ERR_INVALID;
    return gw_type_subscribe(type, query, options, subscription, err);
}

gw_status gw_selector_open_sized(size_t query_size, gw_subscription *subscription,
                                 const gw_query *query, void *owner, gw_selector **selector,
                                 gw_error *err)
{
    if (!GW_FIT(gw_query, query, query_size, err)) return GW_ERR_INVALID;
    return gw_selector_open(subscription, query, owner, selector, err);
}
