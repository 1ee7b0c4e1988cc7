/* Text in another encoding, made UTF-8. */
#ifndef GW_FORMAT_ENCODING_H
#define GW_FORMAT_ENCODING_H

#include "base/buffer.h"

typedef struct gw_recoder gw_recoder;

/* The encoding is that of a byte order mark at the start of `head`, or else `given`, or else what
 * an XML declaration says. `*opened` is NULL if that is UTF-8, or if nothing tells. */
gw_status gw_recoder_open(gw_text head, const char *given, gw_recoder **opened, gw_error *err);
void gw_recoder_free(gw_recoder *recoder);

/* Chunks may be cut anywhere. `text` is lent until the next call. */
gw_status gw_recode(gw_recoder *recoder, gw_text chunk, bool is_last, gw_text *text, gw_error *err);

#endif
