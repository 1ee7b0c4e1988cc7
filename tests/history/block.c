#include "history/block.h"

#include "base/text.h"
#include "feature/msgpack.h"
#include "support/support.h"

#include <math.h>

enum { RUNS = 5, MOST_VERSIONS = 12, ROUNDS = 400 };

static void add_item(gw_buffer *value, uint64_t *seed, int64_t time_ms)
{
    static const double reals[] = {0.0,   -0.0,     0.1, -74.00001, 1e-9, 1e-10, 9007199.254740993,
                                   1e300, INFINITY, NAN, 0x1p-1074};
    static const int64_t integers[] = {0, 127, 128, -32, -33, 65536, INT64_MIN, INT64_MAX};
    msgpack_packer packer = gw_msgpack_packer(value);
    const uint64_t dice = random_next(seed);
    switch (random_below(seed, 10)) {
    case 0: msgpack_pack_double(&packer, reals[dice % GW_COUNT_OF(reals)]); break;
    case 1:
        msgpack_pack_double(&packer, (double)(dice >> 40) / pow(10, (double)(dice % 12)));
        break;
    case 2: msgpack_pack_int64(&packer, integers[dice % GW_COUNT_OF(integers)]); break;
    case 3: msgpack_pack_int64(&packer, time_ms); break;
    case 4:
        msgpack_pack_fix_int32(&packer, (int32_t)(dice % 300));
        break; /* Longer than need be. */
    case 5: msgpack_pack_str_with_body(&packer, &"harbour"[dice % 3], dice / 3 % 5); break;
    case 6: msgpack_pack_nil(&packer); break;
    case 7: msgpack_pack_array(&packer, dice % 20); break;
    /* A float or a double of any bits. */
    case 8:
        gw_buffer_add_char(value, (char)(dice & 1 ? 0xca : 0xcb));
        gw_buffer_add(value, &dice, dice & 1 ? 4 : 8);
        break;
    default:
        if (dice % 8 == 0) gw_buffer_add(value, seed, 1 + dice / 8 % 8);
    }
}

/* An item is the same as in the run's other versions, or else new. */
static gw_entry random_entry(gw_buffer *value, uint64_t run_seed, uint64_t *seed)
{
    const int64_t time_ms = (int64_t)random_next(seed) >> (2 + random_below(seed, 62));
    const size_t items = random_below(seed, 4) ? 1 + run_seed % 80 : random_below(seed, 80);
    gw_buffer_clear(value);
    gw_buffer_add_char(value, 1);
    for (uint64_t i = 0; i < items; i++)
        add_item(value, random_below(seed, 3) ? &(uint64_t){run_seed + i} : seed, time_ms);
    return (gw_entry){.time_ms = time_ms,
                      .offset = (int64_t)(random_next(seed) >> (11 + random_below(seed, 53))),
                      .log_time_ms = time_ms + (int64_t)random_below(seed, 3),
                      .value = value->data,
                      .value_size = (uint32_t)value->size,
                      .partition = (uint16_t)(random_below(seed, 2) * (GW_MAX_PARTITIONS - 1)),
                      .flags = random_below(seed, 2) ? GW_ENTRY_CARRIED : 0};
}

static gw_buffer values[RUNS][MOST_VERSIONS];
static gw_entry entries[RUNS][MOST_VERSIONS];
static size_t counts[RUNS];

static int64_t handover_of(size_t run)
{
    return run % 2 ? GW_NO_HANDOVER : (int64_t)run;
}

static void write_block(gw_block_writer *block, uint64_t *seed)
{
    gw_block_restart(block);
    for (size_t run = 0; run < RUNS; run++) {
        const gw_entry *versions[MOST_VERSIONS];
        const uint64_t run_seed = random_below(seed, 200);
        counts[run] = 1 + random_below(seed, MOST_VERSIONS);
        for (size_t i = 0; i < counts[run]; i++) {
            entries[run][i] = random_entry(&values[run][i], run_seed, seed);
            versions[i] = &entries[run][i];
        }
        gw_block_add_run(block, (gw_text){"abcde", run + 1}, versions, counts[run],
                         handover_of(run));
    }
}

static void check_version(gw_run *run, size_t index, const gw_entry *entry)
{
    const gw_run_version *version = &run->versions[index];
    gw_bytes value;
    ASSERT_OK(gw_run_value(run, index, &value, &failure));
    cr_assert(value.size == entry->value_size && memcmp(value.data, entry->value, value.size) == 0);
    cr_assert(version->time_ms == entry->time_ms && version->place.offset == entry->offset &&
              version->place.log_time_ms == entry->log_time_ms &&
              version->place.partition == entry->partition &&
              version->carried == (entry->flags == GW_ENTRY_CARRIED));
}

Test(block, gives_back_any_bytes_in_any_order)
{
    gw_block_writer block = {0};
    gw_run run = {0};
    for (uint64_t round = 0, seed = 1; round < ROUNDS; round++) {
        write_block(&block, &seed);
        gw_run_start(&run, &block.plain);
        for (size_t i = 0; i < RUNS; i++) {
            ASSERT_OK(gw_run_next(&run, &failure));
            cr_assert(gw_text_equals(run.id, (gw_text){"abcde", i + 1}));
            cr_assert(run.count == counts[i] && run.handover_ms == handover_of(i));
            for (size_t left = random_below(&seed, 2 * run.count); left > 0; left--) {
                const size_t index = random_below(&seed, run.count);
                check_version(&run, index, &entries[i][index]);
            }
        }
        ASSERT_OK(gw_run_next(&run, &failure));
        cr_assert_eq(run.count, 0);
    }
    gw_run_free(&run);
    gw_block_free(&block);
}

Test(block, a_cut_block_gives_fewer_runs_or_an_error)
{
    gw_block_writer block = {0};
    gw_run run = {0};
    write_block(&block, &(uint64_t){2});
    while (block.plain.size-- > 0) {
        size_t whole = 0;
        gw_status status;
        gw_run_start(&run, &block.plain);
        for (; (status = gw_run_next(&run, &failure)) == GW_OK && run.count > 0; whole++)
            check_version(&run, run.count - 1, &entries[whole][run.count - 1]);
        cr_assert(whole < RUNS && (status == GW_OK || status == GW_ERR_CORRUPT));
    }
    gw_run_free(&run);
    gw_block_free(&block);
}

Test(block, a_steady_report_takes_a_byte_for_each_number_that_changes)
{
    gw_buffer deltas = {0}, value[3] = {0};
    gw_fields fields = {0};
    for (int i = 0; i < 3; i++) {
        msgpack_packer packer = gw_msgpack_packer(&value[i]);
        const int64_t time_ms = 1700000000000 + i * 10000;
        msgpack_pack_str_with_body(&packer, "ferry", 5);
        msgpack_pack_int64(&packer, time_ms);
        msgpack_pack_int64(&packer, 127 + i);
        msgpack_pack_float(&packer, 1 + (float)i * 0x1p-20F);
        msgpack_pack_double(&packer, (-7400001 - 20 * i) / 1e5);
        gw_buffer_clear(&deltas);
        gw_delta_add(&deltas, &fields, gw_buffer_bytes(&value[i]), time_ms);
    }
    cr_assert_eq(deltas.size, 1 + 3);
    gw_buffer_free(&deltas);
    for (int i = 0; i < 3; i++)
        gw_buffer_free(&value[i]);
}
