/* The file in which earlier releases kept the place of a pipeline that reads a type. */
#ifndef GW_PIPELINE_OLD_PLACE_H
#define GW_PIPELINE_OLD_PLACE_H

#include "pipeline/stage.h"
#include "store/saved_job.h"

gw_file_path gw_old_places_folder(const gw_store *store);

/* Restores the source and the stages from it. GW_ERR_NOT_FOUND if there is none. */
gw_status gw_old_place_restore(gw_pipeline *pipeline, const char *path, gw_error *err);

gw_saved_erase_fn gw_old_place_erase;

#endif
