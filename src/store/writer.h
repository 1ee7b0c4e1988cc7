/* What the library's own writers can do beyond <geowake/writer.h>. */
#ifndef GW_STORE_WRITER_H
#define GW_STORE_WRITER_H

#include "log/transaction.h"
#include "wire/erasure.h"

#include <geowake/serving.h>

/* gw_writer_open; but its records wait for the commit of `transaction`, unless that is NULL. */
gw_status gw_writer_open_in(gw_type *type, gw_transaction *transaction, gw_writer **writer,
                            gw_error *err);

/* Whether some are waiting, and so cannot be read back even after a flush. */
bool gw_writer_is_holding(gw_writer *writer);

/* Whether a put would be allowed, and the label that the id has now, which is lent until the
 * writer's next call. Without values, it goes for a version of the present. */
gw_status gw_writer_check_put(gw_writer *writer, const char *id, const gw_value *values,
                              size_t count, gw_text *label, gw_error *err);

/* A topic may take less than the largest feature. `size` is of an id, a label and a record. */
gw_status gw_writer_check_size(const gw_writer *writer, size_t size, gw_error *err);

/* Writes the erasures and flushes them; or none, if one is refused. The files are left as they are:
 * gw_type_erase does the rest. */
gw_status gw_writer_erase(gw_writer *writer, const gw_erasure *erasures, size_t count,
                          gw_error *err);

/* Features that are worked out from others may tell of anything that `store` can see, so their
 * label asks for all its authorizations, and implies any label that they replace. Fills `label`
 * with a string, which is empty if there are none, and the same in whatever order they were given.
 */
gw_status gw_store_derived_label(const gw_store *store, gw_buffer *label, gw_error *err);

#endif
