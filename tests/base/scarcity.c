/* When the system has no memory to give, or no random numbers. */
#include "base/hash.h"
#include "base/json.h"
#include "log/catalog_parts.h"
#include "support/support.h"

#include <errno.h>

static int allocations_left = -1; /* Before the one that fails. */
static bool lacks_entropy;

static bool must_fail(void)
{
    return allocations_left >= 0 && allocations_left-- == 0;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*): the linker's names. */
void *__real_malloc(size_t size);
void *__wrap_malloc(size_t size);
void *__real_reallocarray(void *block, size_t count, size_t size);
void *__wrap_reallocarray(void *block, size_t count, size_t size);
int __real_getentropy(void *bytes, size_t size);
int __wrap_getentropy(void *bytes, size_t size);

void *__wrap_malloc(size_t size)
{
    return must_fail() ? NULL : __real_malloc(size);
}

void *__wrap_reallocarray(void *block, size_t count, size_t size)
{
    return must_fail() ? NULL : __real_reallocarray(block, count, size);
}

int __wrap_getentropy(void *bytes, size_t size)
{
    errno = ENOSYS;
    return lacks_entropy ? -1 : __real_getentropy(bytes, size);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */

static gw_status ignore_token(gw_json_kind kind, gw_text text, void *ctx, gw_error *err)
{
    (void)kind, (void)text, (void)ctx, (void)err;
    return GW_OK;
}

static gw_status parse_in_halves(const char *json)
{
    gw_json_stream *stream = gw_json_stream_new(ignore_token, NULL);
    if (!stream) return GW_ERR_NOMEM;
    const size_t half = strlen(json) / 2;
    gw_json_stream_feed(stream, (gw_text){json, half}, &failure);
    gw_json_stream_feed(stream, gw_text_of(json + half), &failure);
    const gw_status status = gw_json_stream_finish(stream, &failure);
    gw_json_stream_free(stream);
    return status;
}

Test(scarcity, each_allocation_of_the_json_parser_may_fail)
{
    /* A long string with an escape, cut in two, needs both of the parser's buffers. */
    const struct {
        const char *json;
        gw_status status;
    } cases[] = {{formatted("[\"\\n%020000d\"]", 0), GW_OK},
                 {formatted("[\"\\n%020000d\"}", 0), GW_ERR_INVALID}};
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++) {
        int failed = 0;
        gw_status status;
        for (;; failed++) {
            allocations_left = failed;
            status = parse_in_halves(cases[i].json);
            if (allocations_left >= 0) break;
            cr_assert_eq(status, GW_ERR_NOMEM, "allocation %d", failed);
        }
        allocations_left = -1;
        cr_assert_eq(status, cases[i].status);
        cr_assert_geq(failed, 2);
    }
}

Test(scarcity, random_numbers_differ_without_the_kernels)
{
    lacks_entropy = true;
    const uint64_t first = gw_random(), second = gw_random();
    cr_assert_neq(first, second);
}

static gw_status find_in_catalog(gw_buffer *records)
{
    gw_log log = {0};
    gw_catalog *catalog = gw_catalog_new(&log, "catalog");
    const gw_status status = gw_catalog_take(catalog, records, true, &failure);
    if (status == GW_OK) cr_assert(gw_catalog_has_id(catalog, "topic"));
    gw_catalog_free(catalog);
    return status;
}

Test(scarcity, a_catalog_passes_over_no_entry_in_silence)
{
    static const char record[] =
        "ships/1\0{\"format\":1,\"revision\":1,\"name\":\"ships\",\"topic\":\"topic\"}";
    gw_buffer records = {0};
    gw_buffer_add(&records, record, sizeof record);
    cr_assert(gw_buffer_string(&records));
    int failed = 0;
    for (; allocations_left = failed, find_in_catalog(&records) != GW_OK; failed++)
        cr_assert_eq(failure.status, GW_ERR_NOMEM);
    allocations_left = -1;
    cr_assert_gt(failed, 0);
    gw_buffer_free(&records);
}
