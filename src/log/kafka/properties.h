/* The syntax of Java's properties files, and of the JAAS entries in them. */
#ifndef GW_LOG_KAFKA_PROPERTIES_H
#define GW_LOG_KAFKA_PROPERTIES_H

#include "base/buffer.h"

/* The name and the value are lent for the call. A failure ends the reading, and is passed on. */
typedef gw_status (*gw_property_fn)(const char *name, const char *value, void *ctx, gw_error *err);

/* Reads UTF-8, or else Latin-1, and gives UTF-8. An error names the file and the line. */
gw_status gw_properties_read(const char *path, gw_property_fn visit, void *ctx, gw_error *err);

/* Visits the options of `MODULE FLAG name="value" ...;`. No error quotes the entry. */
gw_status gw_jaas_read(const char *entry, gw_property_fn visit, void *ctx, gw_error *err);

#endif
