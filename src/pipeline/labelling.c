/* The label of a pipeline's output. Sources and stages are not given the store: they get labelled
 * data only from here, and every sink asks here what to label a message with. */
#include "feature/label.h"
#include "pipeline/engine.h"
#include "store/store.h"
#include "store/writer.h"

gw_status gw_labelling_open(gw_pipeline *pipeline, gw_error *err)
{
    return gw_store_derived_label(pipeline->store, &pipeline->labelling.label, err);
}

static void enforce(gw_pipeline *pipeline, bool lasts)
{
    gw_labelling *labelling = &pipeline->labelling;
    labelling->is_in_force = true;
    labelling->is_lasting |= lasts;
    labelling->was_in_force = true;
}

gw_store *gw_pipeline_read_store(gw_pipeline *pipeline)
{
    enforce(pipeline, true);
    return pipeline->store;
}

const char *gw_pipeline_strictest_label(const gw_pipeline *pipeline)
{
    const gw_buffer *label = &pipeline->labelling.label;
    return label->size ? (const char *)label->data : NULL;
}

const char *gw_pipeline_output_label(const gw_pipeline *pipeline)
{
    return pipeline->labelling.is_in_force ? gw_pipeline_strictest_label(pipeline) : NULL;
}

bool gw_pipeline_admits(gw_pipeline *pipeline, gw_text label)
{
    pipeline->labelling.is_in_force = pipeline->labelling.is_lasting;
    if (label.size == 0) return true;
    if (!gw_label_allows(label, pipeline->store->authorizations)) return false;
    enforce(pipeline, pipeline->parts.remembers);
    return true;
}

gw_status gw_pipeline_reject_hidden(gw_pipeline *pipeline, const gw_place *place, gw_error *err)
{
    pipeline->info.read++;
    gw_error_set(err, GW_ERR_DENIED,
                 "the record has a visibility label that the authorizations do not satisfy");
    return gw_pipeline_reject_unread(pipeline, place, err);
}

bool gw_pipeline_is_open_to(const gw_pipeline *pipeline, const gw_store *reader)
{
    const gw_labelling *labelling = &pipeline->labelling;
    return !labelling->was_in_force ||
           gw_label_allows(gw_buffer_text(&labelling->label), reader->authorizations);
}
