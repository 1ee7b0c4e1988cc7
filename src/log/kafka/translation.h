/* What each of the settings of Java's client and librdkafka means to Geowake. */
#ifndef GW_LOG_KAFKA_TRANSLATION_H
#define GW_LOG_KAFKA_TRANSLATION_H

#include <stdbool.h>

/* A pattern that ends in `*` stands for all names that start with the rest. */
bool gw_kafka_name_matches(const char *name, const char *pattern);

/* Whether Geowake acts on the setting itself, and keeps it from librdkafka. */
bool gw_kafka_setting_is_geowakes(const char *name);

#endif
