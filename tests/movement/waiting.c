/* The live half on a clock of the test's own, against the engine on whole tracks. */
#include "pipeline/movement/waiting.h"

#include "analysis/movement_answer.h"
#include "base/text.h"
#include "feature/value_bytes.h"
#include "movement/fleet.h"

#include <inttypes.h>
#include <stdlib.h>

enum { VEHICLES = 5, FIXES = 70, LATENESS_MS = 2 * MOST_DELAY_MS, ROLES = GW_SEEKS | GW_IS_SOUGHT };

/* Rows by id, as a type keeps them. */
typedef struct {
    struct stored_row {
        char id[GW_ROW_ID_SIZE], text[96];
    } all[MOST_REPORTS];
    size_t count;
} table;

static gw_movement_options options;
static gw_locator *zones;
static gw_waiting room;
static table rows;

static void close_room(void)
{
    gw_waiting_free(&room);
    gw_movement_free(room.engine);
    room = (gw_waiting){0};
}

static void begin(void)
{
    use_new_store(false);
    open_world();
    ASSERT_OK(gw_locator_open(yards, &gw_type_schema(vans)->crs, (gw_fence_reporter){0}, &zones,
                              &failure));
}

static void end(void)
{
    close_room();
    gw_locator_close(zones);
    close_world();
}

TestSuite(waiting, .init = begin, .fini = end);

static void choose(int nth, const char *more)
{
    options = gw_question_movement(question_of(nth, more), gw_type_schema(vans));
    if (options.kind == GW_VISITS) options.zones = zones;
}

static void open_room(void)
{
    close_room();
    room = (gw_waiting){NULL, LATENESS_MS, options.kind == GW_ENCOUNTERS, .newest_ms = GW_TIME_MIN};
    ASSERT_OK(gw_movement_new(&options, &room.engine, &failure));
}

static gw_status store_row(const gw_movement_row *row, void *ctx, gw_error *err)
{
    (void)ctx, (void)err;
    struct stored_row made, *at = rows.all;
    gw_movement_row_id(room.engine, row, made.id);
    while (at < rows.all + rows.count && strcmp(at->id, made.id) != 0)
        at++;
    if (row->is_withdrawn) {
        if (at < rows.all + rows.count) *at = rows.all[--rows.count];
        return GW_OK;
    }
    GW_SCOPED(gw_buffer_free) gw_buffer bytes = {0};
    for (int i = 0; i < (const int[]){9, 6, 10, 7, 9}[options.kind]; i++)
        gw_put_value(&bytes, &row->values[i]);
    snprintf(made.text, sizeof made.text, "%.8s %.*s %" PRId64 " %016" PRIx64, row->feature.data,
             (int)(row->other.size % 8), row->other.data, row->start_ms - EPOCH_MS,
             gw_hash(bytes.data, bytes.size, 0));
    if (at == rows.all + MOST_REPORTS) return GW_ERR_INVALID;
    rows.count += at == rows.all + rows.count;
    *at = made;
    return GW_OK;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(((const struct stored_row *)a)->text, ((const struct stored_row *)b)->text);
}

/* Empties the table. */
static const char *take_table(void)
{
    qsort(rows.all, rows.count, sizeof *rows.all, by_text);
    GW_SCOPED(gw_buffer_free) gw_buffer text = {0};
    for (size_t i = 0; i < rows.count; i++)
        gw_buffer_printf(&text, "%s\n", rows.all[i].text);
    rows.count = 0;
    return formatted("%s", gw_buffer_string(&text));
}

static int by_track(const void *left, const void *right)
{
    const report *a = left, *b = right;
    if (a->id[1] != b->id[1]) return a->id[1] - b->id[1];
    return (int)(a->time_ms != b->time_ms ? a->time_ms - b->time_ms
                                          : a->arrival_ms - b->arrival_ms);
}

static const char *rows_of_the_past(const fleet *given)
{
    static fleet sorted;
    sorted = *given;
    qsort(sorted.all, sorted.count, sizeof *sorted.all, by_track);
    open_room();
    for (const report *each = sorted.all, *last = each + sorted.count - 1; each <= last; each++) {
        if (!each->is_valid ||
            (each < last && each[1].time_ms == each->time_ms && each[1].id[1] == each->id[1]))
            continue;
        const gw_mover_name name = {gw_text_of(each->id), false};
        uint32_t number = gw_movement_find(room.engine, name);
        if (number == GW_NO_NUMBER) number = gw_movement_add(room.engine, name, ROLES);
        gw_movement_put(room.engine, 0, number, &(gw_fix){each->time_ms, each->point}, 1);
    }
    ASSERT_OK(gw_movement_finish(room.engine, &failure));
    ASSERT_OK(gw_movement_take_rows(room.engine, store_row, NULL, &failure));
    open_room();
    return take_table();
}

static gw_status try_advance(int64_t clock_ms)
{
    bool has_news;
    const gw_status status = gw_waiting_advance(&room, clock_ms, false, &has_news, &failure);
    return status == GW_OK ? gw_movement_take_rows(room.engine, store_row, NULL, &failure) : status;
}

/* True if it is late. */
static bool give(const report *each)
{
    const gw_arrival arrival = {
        {each->time_ms, each->point}, each->arrival_ms, .is_void = !each->is_valid};
    bool is_late;
    const gw_status status = gw_waiting_add(&room, (gw_mover_name){gw_text_of(each->id), false},
                                            ROLES, arrival, &is_late, &failure);
    if (status != GW_OK) ASSERT_OK(status);
    return is_late;
}

static int roles_of(gw_mover_name name, void *ctx)
{
    (void)name, (void)ctx;
    return ROLES;
}

/* False if it is damaged. */
static bool restore(gw_bytes state)
{
    open_room();
    gw_unread in = gw_unread_of(state);
    ASSERT_OK(gw_waiting_restore(&room, &in, roles_of, NULL, &failure));
    return !in.failed;
}

static void restart(void)
{
    GW_SCOPED(gw_buffer_free) gw_buffer state = {0};
    gw_waiting_save(&room, &state);
    cr_assert(restore(gw_buffer_bytes(&state)));
}

/* With ticks and restarts at random. */
static void follow(const report *reports, size_t count, uint64_t seed)
{
    const uint64_t between_ticks = 1 + random_below(&seed, 12);
    for (const report *each = reports; each < reports + count; each++) {
        if (random_below(&seed, between_ticks) == 0) ASSERT_OK(try_advance(each->arrival_ms));
        if (random_below(&seed, 40) == 0) restart();
        if (give(each)) cr_assert_fail("a fix of %s is late", each->id);
    }
}

static const char *rows_once_silent(void)
{
    ASSERT_OK(try_advance(EPOCH_MS + 60000));
    return take_table();
}

Test(waiting, rows_are_those_of_the_past_whatever_the_ticks_and_restarts)
{
    static const struct {
        int kind;
        const char *more;
    } cases[] = {{0, "simplify=20m"},
                 {0, "stop-duration=400ms stop-radius=250m"},
                 {1, ""},
                 {2, ""},
                 {3, ""},
                 {4, ""},
                 {4, "stop-duration=50ms moving=true"},
                 {4, "stop-duration=130ms stop-radius=400m moving=true"},
                 {4, "stop-duration=400ms stop-radius=600m moving=true"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        choose(cases[i].kind, cases[i].more);
        for (uint64_t seed = 0; seed < (uint64_t)seed_count(REPEATS(30, 8)); seed++) {
            set_context(formatted("case %zu, seed %" PRIu64, i, seed));
            options.from_ms = seed % 3 == 2 ? EPOCH_MS + 700 : INT64_MIN;
            const fleet *made = make_fleet(seed, VEHICLES, FIXES);
            const char *wanted = rows_of_the_past(made);
            follow(made->all, made->count, seed);
            ASSERT_TEXT(rows_once_silent(), wanted);
        }
    }
}

static void put(const char *id, int64_t time_ms, int64_t arrival_ms, double x)
{
    report made = {"", EPOCH_MS + time_ms, EPOCH_MS + arrival_ms, {x, 0}, true};
    snprintf(made.id, sizeof made.id, "%s", id);
    ASSERT_OK(try_advance(made.arrival_ms));
    cr_assert_not(give(&made));
}

Test(waiting, a_fix_is_late_once_a_later_one_has_waited_long_enough)
{
    choose(0, "");
    open_room();
    put("va", 50, 1000, 0);
    put("va", 40, 1000 + LATENESS_MS, 0);
    restart();
    report late = {"va", EPOCH_MS + 50, EPOCH_MS + 1001 + LATENESS_MS, .is_valid = true};
    cr_assert(give(&late));
    late.time_ms++;
    cr_assert_not(give(&late));
}

/* Each goes by its log time, and all but the last have the same event time. */
Test(waiting, a_fix_whose_clock_is_ahead_can_be_corrected)
{
    choose(0, "");
    const fleet kept = {{{"va", EPOCH_MS + 20, .point = {400, 0}, true},
                         {"va", EPOCH_MS + 30, .point = {600, 0}, true}},
                        2};
    const char *wanted = rows_of_the_past(&kept);
    for (int32_t time_ms = 0; time_ms <= 30; time_ms += 10) {
        const gw_arrival arrival = {{EPOCH_MS + time_ms, {time_ms * 20, 0}},
                                    EPOCH_MS + time_ms,
                                    .lead_ms = time_ms < 30 ? 20 - time_ms : 500};
        ASSERT_OK(gw_waiting_add(&room, (gw_mover_name){gw_text_of("va"), false}, ROLES, arrival,
                                 &(bool){false}, &failure));
        restart();
    }
    ASSERT_TEXT(rows_once_silent(), wanted);
}

/* `va` pauses beside `vb`, which is parked, and is next heard of at `x`. */
static const char *rows_after_a_pause(double x)
{
    choose(4, "stop-duration=50ms moving=true");
    open_room();
    for (int64_t time_ms = 0; time_ms <= 600; time_ms += PERIOD_MS) {
        put("vb", time_ms, time_ms, 0);
        if (time_ms == 100 || time_ms == 110) put("va", time_ms, time_ms, 10);
        if (time_ms == 500) cr_assert_eq(rows.count, 1);
        if (time_ms == 500) put("va", time_ms, time_ms, x);
        restart();
    }
    return rows_once_silent();
}

Test(waiting, an_encounter_is_withdrawn_if_a_silence_makes_a_stop_of_it)
{
    ASSERT_TEXT(rows_after_a_pause(20), "");
    ASSERT_HOLDS(rows_after_a_pause(900), "va vb 100 ");
}

/* As when a file is loaded one track after another. */
Test(waiting, legs_are_kept_for_the_fixes_that_wait)
{
    choose(4, "");
    open_room();
    for (int64_t i = 0; i < 100; i++)
        put(i < 50 ? "va" : "vb", i % 50 * PERIOD_MS, 1000 + i / 50 * LATENESS_MS, 0);
    ASSERT_OK(try_advance(EPOCH_MS + 1001 + LATENESS_MS));
    ASSERT_HOLDS(rows_once_silent(), "va vb 0 ");
    cr_assert_eq(gw_movement_left_out(room.engine).late, 0);
}

/* The leap was kept, as a fix before a silence, and the fix that shows it to be a spike was held
 * up. */
Test(waiting, a_fix_that_belies_a_silence_is_counted_if_that_matters)
{
    choose(0, "");
    for (int leap = 0; leap < 2; leap++) {
        open_room();
        for (int64_t i = 0; i < 6; i++)
            put("va", i * PERIOD_MS, i * PERIOD_MS, i == 5 ? leap * 5000 : 0);
        ASSERT_OK(try_advance(EPOCH_MS + 1000));
        restart();
        put("va", 60, 1000, 0);
        rows_once_silent();
        cr_assert_eq(gw_movement_left_out(room.engine).late, (uint64_t)leap);
    }
}

static bool holds(const gw_buffer *state, gw_point point)
{
    return state->size && memmem(state->data, state->size, &point, sizeof point);
}

Test(waiting, an_erased_fix_leaves_the_state)
{
    static fleet made;
    made = *make_fleet(1, 3, 30);
    for (size_t i = 0; i < made.count; i++)
        made.all[i].point.x += (double)i / 1024;
    for (int nth = 0; nth < KINDS; nth++) {
        choose(nth, "");
        open_room();
        follow(made.all, made.count * 3 / 4, 0);
        GW_SCOPED(gw_buffer_free) gw_buffer state = {0};
        gw_waiting_save(&room, &state);
        int found = 0;
        for (const report *each = made.all; each < made.all + made.count; each++) {
            if (!holds(&state, each->point)) continue;
            found++;
            const gw_erasure erasure = {gw_text_of(each->id), each->time_ms, each->time_ms};
            const gw_erased erased = {&(uint64_t){gw_id_hash(erasure.id)}, 1, each->time_ms,
                                      .to_ms = each->time_ms};
            GW_SCOPED(gw_buffer_free) gw_buffer stopped = {0};
            GW_SCOPED(gw_buffer_free) gw_buffer running = {0};
            gw_unread in = gw_unread_of(gw_buffer_bytes(&state));
            gw_waiting_erase_saved(&in, &erased, &stopped);
            cr_assert_not(holds(&stopped, each->point), "%s, stopped", kind_name(nth));
            cr_assert(stopped.size && restore(gw_buffer_bytes(&stopped)));
            cr_assert(restore(gw_buffer_bytes(&state)));
            gw_waiting_erase(&room, &erasure, false);
            gw_waiting_save(&room, &running);
            cr_assert_not(holds(&running, each->point), "%s, running", kind_name(nth));
        }
        cr_assert_gt(found, 3);
    }
}

/* A checkpoint's sum finds any damage first. This is for state that was wrong when it was saved. */
Test(waiting, reading_damaged_state_is_safe)
{
    const fleet *made = make_fleet(2, 3, 30);
    const size_t half = made->count / 2;
    for (int nth = 0; nth < KINDS; nth++) {
        choose(nth, nth == 0 ? "simplify=20m" : "");
        open_room();
        follow(made->all, half, 0);
        GW_SCOPED(gw_buffer_free) gw_buffer state = {0};
        gw_waiting_save(&room, &state);
        cr_assert_not(restore((gw_bytes){state.data, state.size - 1}));
        uint64_t seed = 0, refused = 0;
        for (size_t i = 0; i < state.size; i++) {
            const uint8_t flip = (uint8_t)(1 << random_below(&seed, 8));
            state.data[i] ^= flip;
            refused += !restore(gw_buffer_bytes(&state));
            state.data[i] ^= flip;
        }
        cr_assert_gt(refused, 10);
    }
}

/* Each file has the print of the options, and the state halfway through the fleet. With
 * GEOWAKE_TEST_WRITE_FIXTURES set, a missing file is written. */
Test(waiting, goes_on_from_a_stored_state)
{
    const fleet *made = make_fleet(3, VEHICLES, FIXES);
    const size_t half = made->count / 2;
    for (int nth = 0; nth < KINDS; nth++) {
        choose(nth, nth == 0 ? "simplify=20m" : "");
        const char *wanted = rows_of_the_past(made),
                   *path = formatted(SOURCE_DIR "/tests/fixtures/movement-1/%s", kind_name(nth));
        follow(made->all, half, 0);
        FILE *file = getenv("GEOWAKE_TEST_WRITE_FIXTURES") ? fopen(path, "wx") : NULL;
        if (file) {
            GW_SCOPED(gw_buffer_free) gw_buffer state = {0};
            gw_buffer_add_varint(&state, gw_movement_print(room.engine));
            gw_waiting_save(&room, &state);
            fwrite(state.data, 1, state.size, file);
            fclose(file);
        }
        gw_unread in = gw_unread_of(gw_text_bytes(read_file(path)));
        cr_assert_eq(gw_take_varint(&in), gw_movement_print(room.engine));
        cr_assert(restore((gw_bytes){in.at, (size_t)(in.end - in.at)}));
        follow(made->all + half, made->count - half, 0);
        ASSERT_TEXT(rows_once_silent(), wanted);
    }
}
