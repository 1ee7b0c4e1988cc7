/* Visibility labels, in Accumulo's syntax: `admin&(user|"night shift")`. */
#ifndef GW_FEATURE_LABEL_H
#define GW_FEATURE_LABEL_H

#include "base/buffer.h"
#include "base/error.h"

#include <geowake/text.h>

enum { GW_LABEL_MAX_DEPTH = 64 }; /* Of parentheses. A deeper label counts as malformed. */

/* `authorizations` are separated by commas, as in `geomesa.security.auths`; NULL is none.
 * An empty label allows everyone, and a malformed one nobody. Allocates nothing. */
bool gw_label_allows(gw_text label, const char *authorizations);

/* For writers: names the place where a label is malformed. */
gw_status gw_label_check(gw_text label, gw_error *err);

/* Makes the label in `joined` ask for `label` too. It repeats no term, so that labels do not grow
 * by being joined again. Both must be well formed. */
void gw_label_join(gw_buffer *joined, gw_text label);

#endif
