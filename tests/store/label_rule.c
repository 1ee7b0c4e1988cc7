/* What a writer may write, and under which label. */
#include "store/label_note.h"
#include "store/model.h"
#include "store/writer.h"

#include <geowake/history.h>

#include <stdlib.h>

#define IN_2020 INT64_C(1593475200000)

static gw_store *open_as(const char *authorizations)
{
    setenv("GEOWAKE_AUTHS", authorizations, 1);
    gw_store *store = open_store(NULL);
    unsetenv("GEOWAKE_AUTHS");
    return store;
}

static gw_type *create(gw_store *store, gw_type_options options)
{
    options.name = "ships";
    options.spec = MODEL_SPEC;
    options.time_attribute = "dtg";
    gw_type *type = NULL;
    ASSERT_OK(gw_store_create_type(store, &options, &type, &failure));
    return type;
}

static gw_status put(gw_writer *writer, const char *id, int serial, int64_t time_ms)
{
    const gw_value values[] = {gw_integer_value(serial), gw_time_value(time_ms)};
    return gw_writer_put(writer, id, values, 2, &failure);
}

static void write_labelled(gw_type *type, const char *id, int serial, const char *label)
{
    gw_writer *writer = open_writer(type);
    ASSERT_OK(gw_writer_set_label(writer, label, &failure));
    ASSERT_OK(put(writer, id, serial, IN_2020));
    ASSERT_OK(gw_writer_close(writer, &failure));
}

static const char *label_of(gw_writer *writer, const char *id)
{
    gw_text label;
    const gw_status status = gw_writer_check_put(writer, id, NULL, 0, &label, &failure);
    if (status == GW_ERR_DENIED) return "hidden";
    ASSERT_OK(status);
    return formatted("%.*s", (int)label.size, label.size ? label.data : "");
}

/* As a new process with no authorizations finds it. */
static const char *label_for_stranger(const char *type, const char *id)
{
    gw_store *store = open_store(NULL);
    gw_writer *writer = open_writer(open_type(store, type));
    const char *label = label_of(writer, id);
    ASSERT_OK(gw_writer_close(writer, &failure));
    gw_store_close(store);
    return label;
}

static gw_label_note note_for_stranger(const char *type)
{
    gw_store *store = open_store(NULL);
    const gw_label_note note = gw_type_label_note(open_type(store, type));
    gw_store_close(store);
    return note;
}

enum { IDS = 150, BUSY_IDS = 6, WRITES = 1500 };
static const char *const labels[] = {"", "navy", "army", "navy&army", "navy|army"};
static const char *const authorizations[] = {"", "navy", "army", "navy,army"};
static const unsigned satisfied[] = {1, 1 | 2 | 16, 1 | 4 | 16, 31}; /* A bit for each label. */

typedef struct {
    uint64_t seed;
    struct {
        bool exists;
        int64_t time_ms;
        int label;
        int64_t first_ms[GW_COUNT_OF(labels)], last_ms[GW_COUNT_OF(labels)]; /* Or 0. */
    } ids[IDS];
    unsigned needed[WRITES]; /* The bit of each serial's label, or 0 if it was not written. */
    unsigned seen;           /* By the present writer. */
    int named;               /* Or -1. */
    gw_store *root, *store;
    gw_writer *writer;
} trial;

static int below(trial *run, int limit)
{
    return (int)random_below(&run->seed, (uint64_t)limit);
}

static void change_writer(trial *run)
{
    ASSERT_OK(gw_writer_close(run->writer, &failure));
    gw_store_close(run->store);
    if (below(run, 2)) {
        gw_store_close(run->root);
        run->root = open_store(NULL);
    }
    if (below(run, 2)) index_history(open_type(run->root, "ships"));
    const int who = below(run, 4);
    ASSERT_OK(gw_store_open_for(run->root, authorizations[who], &run->store, &failure));
    run->writer = open_writer(open_type(run->store, "ships"));
    run->seen = satisfied[who];
    run->named = -1;
}

static void clear_all(trial *run)
{
    bool sees_all = true;
    for (int id = 0; id < IDS; id++)
        sees_all &= !run->ids[id].exists || run->seen >> run->ids[id].label & 1;
    cr_assert_eq(gw_writer_clear(run->writer, &failure), sees_all ? GW_OK : GW_ERR_DENIED);
    for (int id = 0; sees_all && id < IDS; id++)
        run->ids[id].exists = false;
}

/* A bit for each label that a version of that time would take. */
static unsigned labels_at(const trial *run, int id, int64_t time_ms)
{
    unsigned found = 1U << run->ids[id].label;
    for (size_t i = 0; time_ms != run->ids[id].time_ms && i < GW_COUNT_OF(labels); i++)
        if (run->ids[id].first_ms[i] <= time_ms && time_ms <= run->ids[id].last_ms[i])
            found |= 1U << i;
    return found & ~1U;
}

static void write_one(trial *run, int serial)
{
    const int id = below(run, below(run, 2) ? BUSY_IDS : IDS), kept = run->ids[id].label;
    const bool sees = run->seen >> kept & 1, exists = run->ids[id].exists;
    cr_assert_str_eq(label_of(run->writer, model_id(id)), sees ? labels[kept] : "hidden",
                     "write %d, id %d", serial, id);
    if (below(run, 8) == 0) {
        cr_assert_eq(gw_writer_delete(run->writer, model_id(id), &failure),
                     sees || !exists ? GW_OK : GW_ERR_DENIED);
        run->ids[id].exists &= !sees;
        return;
    }
    const int64_t time_ms = IN_2020 + (below(run, 4) ? serial : below(run, serial + 1)) / 10;
    const unsigned taken = labels_at(run, id, time_ms);
    const bool may = (taken & ~run->seen) == 0;
    /* The model has no number for a joined label. */
    if (may && run->named < 0 && __builtin_popcount(taken) > 1) return;
    cr_assert_eq(put(run->writer, model_id(id), serial, time_ms), may ? GW_OK : GW_ERR_DENIED);
    if (!may) return;
    const int unnamed = taken ? __builtin_ctz(taken) : 0;
    const int label = run->named < 0 ? unnamed : run->named;
    int64_t *first_ms = &run->ids[id].first_ms[label], *last_ms = &run->ids[id].last_ms[label];
    if (!*first_ms || time_ms < *first_ms) *first_ms = time_ms;
    if (time_ms > *last_ms) *last_ms = time_ms;
    run->needed[serial] = 1U << label;
    if (exists && time_ms < run->ids[id].time_ms) return;
    run->ids[id].exists = true;
    run->ids[id].time_ms = time_ms;
    run->ids[id].label = label;
}

static bool mark_serial(const gw_feature *feature, void *shown)
{
    ((bool *)shown)[gw_feature_get(feature, 0).integer] = true;
    return true;
}

static void check_history(const trial *run, int who)
{
    gw_store *store = open_as(authorizations[who]);
    bool shown[WRITES] = {0};
    ASSERT_OK(gw_type_history(open_type(store, "ships"), &(gw_history_query){0}, mark_serial, shown,
                              &failure));
    for (int serial = 0; serial < WRITES; serial++)
        cr_assert_eq(shown[serial], (run->needed[serial] & satisfied[who]) != 0, "serial %d",
                     serial);
    gw_store_close(store);
}

static void run_trial(uint64_t seed, int writes_per_writer)
{
    trial run = {.seed = seed, .root = open_store(NULL)};
    gw_type *type = create(run.root, (gw_type_options){.partitions = 3});
    set_slab_size(type, 40);
    change_writer(&run);
    for (int serial = 0; serial < WRITES; serial++) {
        if (below(&run, writes_per_writer) == 0) change_writer(&run);
        if (below(&run, writes_per_writer) == 0) ASSERT_OK(gw_writer_flush(run.writer, &failure));
        if (below(&run, 100) == 0) clear_all(&run);
        if (below(&run, 12) == 0) {
            run.named = below(&run, 2) ? -1 : below(&run, GW_COUNT_OF(labels));
            ASSERT_OK(gw_writer_set_label(run.writer, run.named < 0 ? NULL : labels[run.named],
                                          &failure));
            if (run.named >= 0) run.seen |= 1U << run.named;
        }
        write_one(&run, serial);
    }
    ASSERT_OK(gw_writer_close(run.writer, &failure));
    gw_store_close(run.store);
    gw_store_close(run.root);
    for (int who = 0; who < 4; who++)
        check_history(&run, who);
}

Test(label_rule, random_writers_follow_it_embedded)
{
    use_new_store(false);
    run_trial(1, 15);
}

Test(label_rule, random_writers_follow_it_kafka)
{
    use_new_store(true);
    run_trial(4, 100);
}

TEST_ON_BOTH_LOGS(label_rule, an_expired_feature_keeps_its_label)
{
    gw_store *store = open_as("navy");
    gw_type *type = create(store, (gw_type_options){.expiry_ms = 3600000});
    write_labelled(type, "sub", 1, "navy");
    gw_store *stranger = open_store(NULL);
    gw_writer *writer = open_writer(open_type(stranger, "ships"));
    ASSERT_FAILS(put(writer, "sub", 2, gw_now_ms()), GW_ERR_DENIED, "'sub' of ships");
    cr_assert_null(strstr(failure.message, "navy"));
    ASSERT_FAILS(gw_writer_clear(writer, &failure), GW_ERR_DENIED, "cannot be cleared");
    ASSERT_OK(put(writer, "ferry", 3, gw_now_ms()));
    ASSERT_OK(gw_writer_close(writer, &failure));

    writer = open_writer(type);
    const gw_value values[] = {gw_integer_value(4)};
    ASSERT_OK(gw_writer_put_new(writer, "sub", values, 1, &failure));
    ASSERT_FAILS(gw_writer_put_new(writer, "sub", values, 1, &failure), GW_ERR_EXISTS, "already");
    ASSERT_OK(gw_writer_close(writer, &failure));
    ASSERT_TEXT(replayed(open_type(stranger, "ships"), NULL, NULL), "ferry=3 ");
    ASSERT_TEXT(replayed(type, NULL, NULL), "ferry=3 sub=4 ");
    gw_store_close(stranger);
    gw_store_close(store);
}

TEST_ON_BOTH_LOGS(label_rule, a_running_writer_hears_of_the_first_label)
{
    gw_store *store = open_store(NULL), *other = open_store(NULL);
    gw_type *type = create(store, (gw_type_options){0});
    gw_writer *writer = open_writer(type);
    ASSERT_OK(put(writer, "sub", 1, IN_2020));
    ASSERT_OK(gw_writer_flush(writer, &failure));
    cr_assert_eq(note_for_stranger("ships"), GW_LABELS_NONE);
    write_labelled(open_type(other, "ships"), "sub", 2, "navy");
    ASSERT_FAILS(put(writer, "sub", 3, IN_2020), GW_ERR_DENIED, "sub");
    /* And of later ones, though it never flushes. */
    ASSERT_TEXT(label_of(writer, "ferry"), "");
    write_labelled(open_type(other, "ships"), "ferry", 4, "navy");
    wait_past(gw_now_ms() + 250);
    ASSERT_TEXT(label_of(writer, "ferry"), "hidden");
    ASSERT_OK(gw_writer_close(writer, &failure));
    gw_store_close(other);
    gw_store_close(store);
}

/* Past the writer, as another program would. */
static void produce_labelled(gw_type *type, const char *id, const char *label)
{
    gw_log *log = type->store->log;
    gw_producer *producer = NULL;
    gw_buffer value = {0};
    ASSERT_OK(gw_encode_labelled(type->schema, NULL, 0, gw_text_of(label), &value, &failure));
    ASSERT_OK(log->open_producer(log, gw_type_schema(type)->topic, &producer, &failure));
    const gw_record record = {.key = gw_text_bytes(gw_text_of(id)),
                              .value = gw_buffer_bytes(&value)};
    ASSERT_OK(producer->produce(producer, &record, INT64_MAX, &failure));
    ASSERT_OK(producer->flush(producer, NULL, &failure));
    producer->close(producer);
    gw_buffer_free(&value);
}

static gw_status make_topic(const gw_schema *schema, void *ctx, gw_error *err)
{
    gw_log *log = ctx;
    return log->create_topic(log, schema->topic, &(gw_topic_options){.partitions = 1}, err);
}

TEST_ON_BOTH_LOGS(label_rule, a_type_with_no_note_is_surveyed_once)
{
    gw_store *store = open_store(NULL);
    for (int is_labelled = 0; is_labelled < 2; is_labelled++) {
        const char *name = is_labelled ? "subs" : "ferries";
        const gw_schema *schema = NULL;
        ASSERT_OK(gw_catalog_create(store->catalog,
                                    &(gw_type_options){.name = name, .spec = MODEL_SPEC},
                                    &(gw_origin){1, make_topic, store->log}, &schema, &failure));
        produce_labelled(open_type(store, name), "a", is_labelled ? "navy" : "");
        /* A label that is only in the past counts too. */
        if (is_labelled) produce_labelled(open_type(store, name), "a", "");
        if (!store->log->is_remote) index_history(open_type(store, name));
        cr_assert_eq(note_for_stranger(name), GW_LABELS_UNKNOWN);
        ASSERT_TEXT(label_for_stranger(name, "a"), "");
        cr_assert_eq(note_for_stranger(name), is_labelled ? GW_LABELS_SOME : GW_LABELS_NONE);
        cr_assert_eq(gw_type_schema(open_type(store, name))->revision, 1);
    }
    gw_store_close(store);
}

TEST_ON_BOTH_LOGS(label_rule, a_reader_notes_the_label_of_another_producer)
{
    gw_store *store = open_store(NULL);
    gw_type *type = create(store, (gw_type_options){0});
    produce_labelled(type, "sub", "navy");
    ASSERT_TEXT(replayed(type, NULL, NULL), "");
    ASSERT_TEXT(label_for_stranger("ships", "sub"), "hidden");

    ASSERT_OK(gw_type_drop(type, &failure));
    create(store, (gw_type_options){0});
    cr_assert_eq(note_for_stranger("ships"), GW_LABELS_NONE);
    gw_store_close(store);
}

Test(label_rule, a_restored_history_keeps_its_labels)
{
    use_new_store(false);
    gw_store *store = open_store(NULL);
    gw_type *type = create(store, (gw_type_options){0}), *copy = NULL;
    write_labelled(type, "sub", 1, "navy");
    ASSERT_OK(gw_store_restore(store, type->path, "copy", &copy, &failure));
    ASSERT_TEXT(label_for_stranger("copy", "sub"), "hidden");
    gw_store_close(store);
}

Test(label_rule, a_label_outlasts_the_retention_with_its_feature)
{
    use_new_store(false);
    gw_store *store = open_store(NULL);
    gw_type *type = create(store, (gw_type_options){0});
    set_slab_size(type, 10);
    write_labelled(type, "sub", 1, "navy");
    gw_writer *writer = open_writer(type);
    for (int i = 1; i <= 200; i++)
        ASSERT_OK(put(writer, "ferry", i, IN_2020 + i));
    ASSERT_OK(gw_writer_flush(writer, &failure));
    index_history(type);
    wait_past(gw_now_ms() + 2);
    ASSERT_OK(gw_type_alter(type, &(gw_alteration){.retention_ms = &(int64_t){1}}, &failure));
    gw_view *view = NULL;
    ASSERT_FAILS(gw_view_open_replay(type, &(gw_replay_options){.at_ms = &(int64_t){IN_2020}},
                                     &view, &failure),
                 GW_ERR_GONE, "");
    ASSERT_OK(gw_writer_flush(writer, &failure));
    ASSERT_TEXT(label_of(writer, "sub"), "hidden");
    ASSERT_OK(gw_writer_close(writer, &failure));
    ASSERT_TEXT(label_for_stranger("ships", "sub"), "hidden");
    gw_store_close(store);
}

Test(label_rule, a_store_of_some_partitions_checks_them_all)
{
    use_new_store(true);
    gw_store *store = open_store(NULL), *part = NULL;
    gw_type *type = create(store, (gw_type_options){.partitions = 2});
    ASSERT_OK(gw_store_open(&(gw_store_options){.only_partitions = "0"}, &part, &failure));
    gw_writer *writer = open_writer(open_type(part, "ships"));
    const model layout = {.partitions = 2};
    for (int partition = 1; partition >= 0; partition--) {
        int id = 0;
        while (model_partition(&layout, id) != partition)
            id++;
        write_labelled(type, model_id(id), 1, "navy");
        ASSERT_FAILS(gw_writer_clear(writer, &failure), GW_ERR_DENIED, "cannot be cleared");
        ASSERT_FAILS(put(writer, model_id(id), 2, IN_2020), GW_ERR_DENIED, model_id(id));
    }
    ASSERT_OK(put(writer, "ferry", 3, IN_2020));
    ASSERT_OK(gw_writer_close(writer, &failure));
    ASSERT_TEXT(replayed(type, NULL, NULL), "ferry=3 ");
    gw_store_close(part);
    gw_store_close(store);
}
