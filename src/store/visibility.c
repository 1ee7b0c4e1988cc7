#include "store/visibility.h"

#include "feature/label.h"
#include "store/label_note.h"

#include <stdlib.h>

static void forget_source(gw_visibility *visibility)
{
    gw_predicate_free(visibility->predicate);
    free(visibility->columns);
    free(visibility->values);
    visibility->source = NULL;
    visibility->predicate = NULL;
    visibility->columns = NULL;
    visibility->values = NULL;
}

void gw_visibility_free(gw_visibility *visibility)
{
    forget_source(visibility);
    gw_filter_free(visibility->filter);
    gw_buffer_free(&visibility->packed);
}

static gw_status map_columns(gw_visibility *visibility, const gw_schema *source,
                             const gw_schema *layer, gw_error *err)
{
    if (strcmp(source->spec, layer->spec) == 0) return GW_OK;
    visibility->columns = malloc(layer->attribute_count * sizeof *visibility->columns);
    visibility->values =
        malloc((source->attribute_count + layer->attribute_count) * sizeof *visibility->values);
    if (!visibility->columns || !visibility->values) return gw_fail_memory(err);
    for (size_t i = 0; i < layer->attribute_count; i++)
        visibility->columns[i] = gw_schema_index(source, layer->attributes[i].name);
    return GW_OK;
}

static gw_status focus_layer(gw_visibility *visibility, const gw_schema *source,
                             const gw_schema **layer, gw_error *err)
{
    *layer = gw_type_schema(visibility->type);
    const char *filter = (*layer)->layer_filter;
    gw_status status = gw_catalog_project(visibility->type->store->catalog, source, layer, err);
    if (status != GW_OK) return status;
    if (filter && !visibility->filter) status = gw_filter_parse(filter, &visibility->filter, err);
    if (status == GW_OK && filter)
        status =
            gw_predicate_compile(visibility->filter, source, NULL, &visibility->predicate, err);
    if (status != GW_OK) gw_error_prefix(err, "the filter of the layer %s", (*layer)->name);
    return status == GW_OK ? map_columns(visibility, source, *layer, err) : status;
}

gw_status gw_visibility_focus(gw_visibility *visibility, const gw_schema *source, gw_error *err)
{
    if (visibility->source == source) return GW_OK;
    forget_source(visibility);
    const gw_schema *schema = source;
    const gw_status status = visibility->type->source == visibility->type
                                 ? GW_OK
                                 : focus_layer(visibility, source, &schema, err);
    if (status != GW_OK) return status;
    visibility->source = source;
    visibility->schema = schema;
    return GW_OK;
}

static bool allows(const gw_visibility *visibility, gw_text label)
{
    return label.size == 0 || gw_label_allows(label, visibility->type->store->authorizations);
}

/* A feature on which the filter fails is not known to match it. */
static gw_status is_shown(gw_visibility *visibility, const gw_feature *feature, gw_text label,
                          bool *shown, gw_error *err)
{
    *shown = allows(visibility, label);
    if (!*shown || !visibility->predicate) return GW_OK;
    const gw_status status = gw_predicate_test(visibility->predicate, feature, shown, err);
    *shown &= status == GW_OK;
    return status == GW_ERR_NOMEM ? status : GW_OK;
}

static gw_status add_columns(gw_visibility *visibility, const gw_feature *feature, gw_error *err)
{
    gw_value *chosen = visibility->values + visibility->source->attribute_count;
    gw_feature_get_all(feature, visibility->values, visibility->source->attribute_count);
    for (size_t i = 0; i < visibility->schema->attribute_count; i++)
        chosen[i] = visibility->values[visibility->columns[i]];
    return gw_attributes_pack(visibility->schema, chosen, visibility->schema->attribute_count,
                              &visibility->packed, err);
}

gw_status gw_visibility_project(gw_visibility *visibility, gw_feature *feature, gw_error *err)
{
    gw_status status = GW_OK;
    if (visibility->columns) {
        gw_buffer_clear(&visibility->packed);
        status = add_columns(visibility, feature, err);
        feature->packed = visibility->packed.data;
    }
    feature->schema = visibility->schema;
    return status;
}

static gw_status pass_change(gw_visibility *visibility, gw_update *change, gw_error *err)
{
    char id[GW_MAX_ID_SIZE + 1];
    *(char *)mempcpy(id, change->key.data, change->key.size) = 0;
    const gw_feature feature = gw_feature_of(visibility->source, id, change->packed.data,
                                             change->time_ms, change->place.log_time_ms);
    bool shown;
    gw_status status = is_shown(visibility, &feature, change->label, &shown, err);
    if (!shown) {
        change->packed.size = 0;
        change->summary.has_bounds = false;
    } else if (visibility->columns) {
        const size_t start = visibility->packed.size;
        status = add_columns(visibility, &feature, err);
        change->packed.size = visibility->packed.size - start;
    }
    return status;
}

bool gw_updates_have_labels(const gw_update *updates, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (updates[i].kind == GW_UPDATE_CHANGE && updates[i].label.size > 0) return true;
    return false;
}

/* Another producer may have written them with no word to the catalog. */
static void note_labels(gw_visibility *visibility)
{
    if (!visibility->has_met_labels && gw_type_label_note(visibility->type) == GW_LABELS_NONE)
        gw_type_note_found(visibility->type, GW_LABELS_SOME);
    visibility->has_met_labels = true;
}

static gw_status sift_by_label(gw_visibility *visibility, gw_block *block, gw_error *err)
{
    note_labels(visibility);
    gw_status status = gw_block_read(block, GW_COLUMN_HEAD, err);
    if (status != GW_OK) return status;
    const gw_column *heads = &block->columns[GW_COLUMN_HEAD];
    gw_buffer_clear(&visibility->packed);
    uint8_t *shown = gw_buffer_reserve(&visibility->packed, heads->item_count);
    if (!shown) return gw_fail_memory(err);
    for (size_t i = 0; status == GW_OK && i < heads->item_count; i++) {
        gw_text label;
        status = gw_decode_label(heads->items[i], &label, err);
        shown[i] = status == GW_OK && allows(visibility, label);
    }
    for (size_t row = 0; status == GW_OK && row < block->rows; row++)
        block->chosen[row] &= shown[heads->codes[row] - 1];
    return status;
}

gw_status gw_visibility_sift(gw_visibility *visibility, gw_cells *cells, bool has_labels,
                             gw_error *err)
{
    gw_status status = has_labels ? sift_by_label(visibility, cells->block, err) : GW_OK;
    if (status == GW_OK && visibility->predicate)
        status = gw_predicate_sift(visibility->predicate, cells, true, err);
    cells->indexes = visibility->columns;
    return status;
}

gw_status gw_visibility_pass(gw_visibility *visibility, const gw_update **updates, size_t count,
                             gw_error *err)
{
    const bool is_labelled = gw_updates_have_labels(*updates, count);
    if (!visibility->predicate && !visibility->columns && !is_labelled) return GW_OK;
    if (is_labelled) note_labels(visibility);
    gw_update *passed = memcpy(visibility->passed, *updates, count * sizeof *passed);
    *updates = passed;
    gw_buffer_clear(&visibility->packed);
    for (size_t i = 0; i < count; i++) {
        const gw_status status =
            passed[i].kind == GW_UPDATE_CHANGE ? pass_change(visibility, &passed[i], err) : GW_OK;
        if (status != GW_OK) return status;
    }
    /* Only now has the buffer stopped moving. */
    for (size_t i = 0, at = 0; visibility->columns && i < count; i++) {
        if (passed[i].kind != GW_UPDATE_CHANGE || gw_update_is_hidden(&passed[i])) continue;
        passed[i].packed.data = visibility->packed.data + at;
        at += passed[i].packed.size;
    }
    return GW_OK;
}
