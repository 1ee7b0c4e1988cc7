/* Any bytes as a label: more authorizations never see less, and a malformed label shows nothing. */
#include "feature/label.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const gw_text label = {(const char *)data, size};
    gw_error err;
    const bool valid = gw_label_check(label, &err) == GW_OK;
    const bool none = gw_label_allows(label, NULL), some = gw_label_allows(label, "a,\\");
    const bool more = gw_label_allows(label, "b,,\\,a,a\"b");
    if (none != (size == 0) || (some && !more) || (more && !valid)) abort();
    return 0;
}
