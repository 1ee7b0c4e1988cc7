/* Random writes go to three types: one that is never thinned, one that is thinned all along, and
 * one that is thinned at the end. */
#include "base/buffer.h"
#include "base/clock.h"
#include "support/stores.h"

enum { IDS = 6, RECORDS = 600, ROUNDS = 3, EVERY_MS = 100, INTERVALS = 8, FIRST_MS = -300 };
enum { WHOLE, OFTEN, ONCE, TYPES };

static const char *const NAMES[] = {"whole", "often", "once"};

typedef struct {
    enum { CHANGE, DELETE, CLEAR } kind;
    int id;
    int64_t time_ms;
    const char *label;
} record;

static record records[RECORDS];
static gw_store *store;
static gw_type *types[TYPES];

static void make_records(uint64_t seed, bool has_labels)
{
    static const char *const labels[] = {"", "", "navy", "army"};
    for (int i = 0; i < RECORDS; i++) {
        const uint64_t kind = random_below(&seed, 300);
        const bool is_late = random_below(&seed, 4) == 0;
        const int64_t prompt_ms = i * EVERY_MS * INTERVALS / RECORDS;
        const int64_t time_ms =
            is_late ? (int64_t)random_below(&seed, (uint64_t)prompt_ms + 1) : prompt_ms;
        records[i] = (record){kind == 0   ? CLEAR
                              : kind < 10 ? DELETE
                                          : CHANGE,
                              (int)random_below(&seed, IDS), FIRST_MS + time_ms / 5 * 5,
                              has_labels && kind > 270 ? labels[random_below(&seed, 4)] : NULL};
    }
}

static void write_records(gw_type *type, int first, int end)
{
    gw_writer *writer = open_writer(type);
    for (const record *r = records + first; r < records + end; r++) {
        const char id[] = {(char)('a' + r->id), 0};
        const gw_value values[] = {gw_integer_value(r - records), gw_time_value(r->time_ms)};
        ASSERT_OK(gw_writer_set_label(writer, r->label, &failure));
        ASSERT_OK(r->kind == CHANGE   ? gw_writer_put(writer, id, values, 2, &failure)
                  : r->kind == DELETE ? gw_writer_delete(writer, id, &failure)
                                      : gw_writer_clear(writer, &failure));
    }
    ASSERT_OK(gw_writer_close(writer, &failure));
}

static void thin(gw_type *type)
{
    gw_type_info info;
    ASSERT_OK(gw_type_status(type, &info, &failure));
    wait_past(info.log.log_time_ms + 1);
    const gw_alteration thinning = {.thin_after_ms = &(int64_t){1},
                                    .keep_every_ms = &(int64_t){EVERY_MS}};
    ASSERT_OK(gw_type_alter(type, &thinning, &failure));
    ASSERT_OK(gw_type_verify(type, NULL, NULL, NULL, &failure));
}

static void fill_types(uint64_t seed, bool has_labels)
{
    set_context(formatted("seed %d", (int)seed));
    make_records(seed, has_labels);
    for (int t = 0; t < TYPES; t++) {
        const gw_type_options options = {formatted("%s%d", NAMES[t], (int)seed),
                                         "serial:Integer,time:Date", "time", .partitions = 2};
        ASSERT_OK(gw_store_create_type(store, &options, &types[t], &failure));
        set_slab_size(types[t], 50);
        for (int round = 0; round < ROUNDS; round++) {
            write_records(types[t], RECORDS * round / ROUNDS, RECORDS * (round + 1) / ROUNDS);
            if (t == OFTEN) thin(types[t]);
        }
        if (t == ONCE) thin(types[t]);
    }
}

static bool note_held(const gw_feature *feature, void *held)
{
    ((char *)held)[gw_feature_get(feature, 0).integer] = 'x';
    return true;
}

/* A letter for each record. */
static const char *versions_of(gw_type *type)
{
    char held[RECORDS + 1] = {0};
    memset(held, '.', RECORDS);
    ASSERT_OK(gw_type_history(type, &(gw_history_query){.basis = &(gw_basis){0}}, note_held, held,
                              &failure));
    return formatted("%s", held);
}

static bool is_replaced_by(int a, int b)
{
    const record *old = &records[a], *new = &records[b];
    for (int i = b; i < a; i++)
        if (records[i].kind == CLEAR || (records[i].kind == DELETE && records[i].id == old->id))
            return false;
    return new->kind == CHANGE &&new->id == old->id &&
           (new->time_ms - FIRST_MS) / EVERY_MS == (old->time_ms - FIRST_MS) / EVERY_MS &&
           (new->time_ms != old->time_ms ? new->time_ms > old->time_ms : b > a);
}

static const char *expected_versions(void)
{
    char held[RECORDS + 1] = {0};
    for (int a = 0; a < RECORDS; a++) {
        bool is_kept = records[a].kind == CHANGE;
        for (int b = 0; is_kept && b < RECORDS; b++)
            is_kept = !is_replaced_by(a, b);
        held[a] = is_kept ? 'x' : '.';
    }
    return formatted("%s", held);
}

static void assert_same_states(gw_type *thinned, gw_type *whole)
{
    ASSERT_TEXT(replayed(thinned, NULL, NULL), replayed(whole, NULL, NULL));
    for (int64_t end_ms = FIRST_MS - 1; end_ms < FIRST_MS + EVERY_MS * INTERVALS;
         end_ms += EVERY_MS)
        ASSERT_TEXT(replayed(thinned, &end_ms, NULL), replayed(whole, &end_ms, NULL));
}

TEST_ON_BOTH_LOGS(random, each_feature_keeps_its_last_version_in_each_interval)
{
    store = open_store(NULL);
    for (uint64_t seed = 1; seed <= (*store_brokers() ? 1 : 3); seed++) {
        fill_types(seed, false);
        for (int t = OFTEN; t <= ONCE; t++) {
            ASSERT_TEXT(versions_of(types[t]), expected_versions());
            assert_same_states(types[t], types[WHOLE]);
        }
    }
    gw_store_close(store);
}

static gw_type *as_seen_by(gw_store *reader, gw_type *type)
{
    return open_type(reader, gw_type_schema(type)->name);
}

static void assert_nothing_uncovered(gw_type *thinned, gw_type *whole)
{
    for (int64_t at_ms = FIRST_MS; at_ms < FIRST_MS + EVERY_MS * INTERVALS; at_ms += 5) {
        const char *shown = replayed(thinned, &at_ms, NULL),
                   *allowed = replayed(whole, &at_ms, NULL);
        for (int id = 'a'; id < 'a' + IDS; id++)
            cr_assert(!strchr(shown, id) || strchr(allowed, id), "%c shows at %d", id, (int)at_ms);
    }
}

Test(random, no_label_lapses)
{
    use_new_store(false);
    gw_store *public = open_store(NULL);
    ASSERT_OK(gw_store_open_for(public, "navy,army", &store, &failure));
    for (uint64_t seed = 1; seed <= 3; seed++) {
        fill_types(seed, true);
        gw_type *whole = as_seen_by(public, types[WHOLE]), *once = as_seen_by(public, types[ONCE]);
        const char *kept = versions_of(types[ONCE]);
        cr_assert_str_neq(kept, versions_of(types[WHOLE]));
        assert_nothing_uncovered(once, whole);
        assert_same_states(once, whole);
        /* Its writers have asked a thinned history which labels to give. */
        assert_same_states(as_seen_by(public, types[OFTEN]), whole);
        assert_same_states(types[OFTEN], types[WHOLE]);

        ASSERT_OK(gw_type_alter(
            types[ONCE], &(gw_alteration){.keep_every_ms = &(int64_t){EVERY_MS / 2}}, &failure));
        thin(types[ONCE]);
        ASSERT_TEXT(versions_of(types[ONCE]), kept);
    }
    gw_store_close(store);
    gw_store_close(public);
}
