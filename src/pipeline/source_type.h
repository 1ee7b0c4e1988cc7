/* The checkpoints of pipelines that read a type, for those who are no pipeline. */
#ifndef GW_PIPELINE_SOURCE_TYPE_H
#define GW_PIPELINE_SOURCE_TYPE_H

#include "store/saved_job.h"

gw_file_path gw_checkpoints_folder(const gw_store *store);
gw_saved_erase_fn gw_checkpoint_erase;

#endif
