/* carquet's writer, as all of Geowake's files are set up. */
#ifndef GW_PARQUET_WRITER_H
#define GW_PARQUET_WRITER_H

#include "base/error.h"

#include <carquet/carquet.h>

/* carquet releases the roots that it is given. These are for one that is only lent. */
void gw_return_schema(struct ArrowSchema *schema);
void gw_return_array(struct ArrowArray *array);

/* It only borrows `schema`. After a failure too, the caller aborts the writer. */
carquet_status_t gw_parquet_open_writer(FILE *stream, const struct ArrowSchema *schema,
                                        carquet_writer_t **writer);

/* "cannot VERB WHAT: " and what carquet says; or GW_OK. */
gw_status gw_parquet_check(carquet_status_t status, const char *verb, const char *what,
                           gw_error *err);

#endif
