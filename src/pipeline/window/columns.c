#include "pipeline/window/columns.h"

#include "base/text.h"

void gw_window_columns_init(gw_window_columns *columns, gw_config config,
                            const gw_window_plan *plan)
{
    const gw_field_path *const own[] = {plan->time, plan->key, plan->position[0],
                                        plan->position[1]};
    const size_t most = GW_COUNT_OF(own) + plan->aggregate_count;
    columns->unseen = (const char **)gw_config_alloc(config, most * sizeof *columns->unseen);
    for (size_t i = 0; columns->unseen && i < most; i++) {
        const gw_field_path *column =
            i < GW_COUNT_OF(own) ? own[i] : plan->aggregates[i - GW_COUNT_OF(own)].column;
        if (column && (!gw_field_path_is_outside_fields(column) || gw_field_path_is_id(column)))
            columns->unseen[columns->count++] = gw_field_path_text(column);
    }
}

gw_status gw_window_columns_see(gw_window_columns *columns, const gw_message *message,
                                gw_error *err)
{
    columns->has_looked = true;
    for (size_t i = columns->count; i-- > 0;) {
        const char *column = columns->unseen[i];
        const gw_text root = {column, strcspn(column, ".[")};
        if ((message->id.data && gw_text_is(root, "$id")) || gw_message_get(message, root) ||
            gw_message_get(message, gw_text_of(column)))
            columns->unseen[i] = columns->unseen[--columns->count];
        else if (message->feature && gw_schema_find(gw_feature_schema(message->feature), column,
                                                    &(int){0}, err) != GW_OK)
            return err->status = GW_ERR_NOT_FOUND;
    }
    return GW_OK;
}

void gw_window_columns_report(gw_window_columns *columns, gw_stage *stage)
{
    while (columns->has_looked && columns->count)
        gw_pipeline_log(stage->pipeline, "%s: no record so far has had a field '%s'", stage->label,
                        columns->unseen[--columns->count]);
}
