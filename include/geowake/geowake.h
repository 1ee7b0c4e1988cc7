/** libgeowake: where everything is now, and where it was at any past moment. */
#ifndef GEOWAKE_GEOWAKE_H
#define GEOWAKE_GEOWAKE_H

#include <geowake/arrow.h>
#include <geowake/basis.h>
#include <geowake/cursor.h>
#include <geowake/export.h>
#include <geowake/fence.h>
#include <geowake/history.h>
#include <geowake/ingest.h>
#include <geowake/movement.h>
#include <geowake/output.h>
#include <geowake/pipeline.h>
#include <geowake/query.h>
#include <geowake/question.h>
#include <geowake/server.h>
#include <geowake/serving.h>
#include <geowake/store.h>
#include <geowake/subscription.h>
#include <geowake/view.h>
#include <geowake/writer.h>

#endif
