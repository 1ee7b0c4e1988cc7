/* The topic of a source or sink, and how to reach its cluster. */
#ifndef GW_PIPELINE_CONNECTION_H
#define GW_PIPELINE_CONNECTION_H

#include "log/cluster.h"
#include "pipeline/stage.h"

#define GW_CONNECTION_FIELDS "brokers security kafka kafka_config"

/* Zero, with a topic, is the store's own cluster. */
typedef struct {
    const char *topic, *brokers, *kafka_config;
    gw_bytes settings;
    gw_log *cluster; /* Once it is open. */
} gw_connection;

/* `name` is the field of `config` that names the topic. */
gw_connection gw_connection_read(gw_config config, const char *name);
gw_status gw_connection_open(gw_connection *connection, gw_pipeline *pipeline, gw_error *err);
void gw_connection_close(gw_connection *connection);

#endif
