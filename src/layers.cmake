# The libraries and their layers, lowest first. Each layer is a folder, and may include the public
# headers and what its line names.

# The private headers of the store and its parts that the layers above it may include. Give the
# public API what it lacks, rather than add to these.
set(pipeline_private log/cluster.h log/embedded.h log/horizon.h log/transaction.h
    store/checkpoint.h store/saved_job.h store/store.h store/writer.h)

shared_library(core geowake)
layer(base)
layer(geo base)
layer(feature base geo)
layer(leg base geo feature)
layer(geomesa base geo feature)
layer(wire base feature geomesa)
layer(format base geo feature)
layer(segments base wire)
layer(column base geo feature wire segments)
layer(filter base geo feature column)
layer(aggregate base geo feature filter)
layer(log base feature geomesa wire segments)
layer(view base geo feature wire column filter aggregate)
layer(history base geo feature wire segments column)
layer(store base geo feature wire segments column filter log view history)
layer(ingest base geo feature wire format store)
layer(arrow base geo feature format column ingest wire/update.h view/groups.h store/writer.h)
layer(parquet base geo feature format column arrow)
layer(fence base geo leg feature wire filter)
layer(movement base geo feature leg wire filter aggregate fence)
layer(analysis base geo feature leg wire column filter aggregate view store arrow parquet fence
    movement)
layer(export base geo feature column store parquet)
layer(sized base)

shared_library(jobs geowake-jobs)
layer(pipeline base geo leg feature wire format filter aggregate ingest fence movement
    analysis ${pipeline_private})
layer(erase base feature wire segments log history store fence pipeline)

shared_library(server geowake-server)
layer(http base geo feature format filter ingest fence analysis pipeline)
