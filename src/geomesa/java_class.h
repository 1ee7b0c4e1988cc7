/* User data names the type of each key and value: by a short tag, or by its Java class. */
#ifndef GW_GEOMESA_JAVA_CLASS_H
#define GW_GEOMESA_JAVA_CLASS_H

#include "geomesa/stream.h"

/* Fails for an unknown name, whose payload has no known length. A GeoTools hint is a string.
 * `depth` is how many lists the value is in. */
gw_kind gw_java_reader_java_class(gw_java_reader *in, gw_text name, int depth);

#endif
