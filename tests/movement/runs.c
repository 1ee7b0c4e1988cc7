/* Runs and pipelines that write movement to a type, against a run over the past. */
#include "base/buffer.h"
#include "base/clock.h"
#include "movement/fleet.h"
#include "movement/movement.h"
#include "store/checkpoint.h"
#include "store/store.h"
#include "store/writer.h"

#include <geowake/pipeline.h>

#include <ftw.h>
#include <math.h>

enum { PATIENCE_MS = 60000 };

static gw_movement_run *run;
static const int64_t no_lateness_ms = 0;

static void end(void)
{
    gw_movement_run_close(run, NULL);
    close_world();
}

TestSuite(runs, .fini = end);

static gw_status append(gw_text piece, void *text, gw_error *err)
{
    gw_buffer_add(text, piece.data, piece.size);
    return gw_buffer_status(text, err);
}

/* As CSV. With `columns`, it has no ids. */
static const char *rows_in(gw_store *seen_by, const char *type, const char *columns)
{
    GW_SCOPED(gw_buffer_free) gw_buffer text = {0};
    gw_view *view;
    gw_output *output;
    ASSERT_OK(gw_view_open_replay(open_type(seen_by, type), NULL, &view, &failure));
    const gw_output_options options = {
        .columns = columns, .without_id = columns, .sink = append, .sink_ctx = &text};
    ASSERT_OK(gw_output_open(gw_view_schema(view), &options, &output, &failure));
    ASSERT_OK(gw_view_query(view, &(gw_query){.sort = "feature,start_time,fid"}, gw_output_visit,
                            output, &failure));
    ASSERT_OK(gw_output_finish(output, &failure));
    gw_output_free(output);
    gw_view_close(view);
    return formatted("%s", strchr(gw_buffer_string(&text), '\n') + 1);
}

static gw_status try_start(const gw_question *question, const char *into)
{
    const gw_movement_run_options options = {true, .lateness_ms = &no_lateness_ms, .into = into};
    return gw_movement_run_open(vans, question, &options, &run, &failure);
}

static bool poll_run(void)
{
    bool caught_up;
    ASSERT_OK(gw_movement_run_poll(run, 50, &caught_up, &failure));
    return caught_up;
}

static void catch_up(void)
{
    while (!poll_run()) {
    }
}

static void stop(void)
{
    gw_movement_run *stopped = run;
    run = NULL;
    ASSERT_OK(gw_movement_run_close(stopped, &failure));
}

static const char *rows_of_the_past(const gw_question *question)
{
    static int runs;
    const gw_movement_run_options options = {.into = formatted("past%d", runs++)};
    ASSERT_OK(gw_movement_run_open(vans, question, &options, &run, &failure));
    catch_up();
    stop();
    const char *rows = rows_in(store, options.into, NULL);
    cr_assert(*rows);
    return rows;
}

static void await_rows(const char *type, const char *columns, const char *wanted)
{
    const int64_t deadline_ms = gw_monotonic_ms() + PATIENCE_MS;
    while (strcmp(rows_in(store, type, columns), wanted) != 0 && gw_ms_until(deadline_ms) > 0)
        for (int i = 0; i < 4; i++)
            poll_run();
    ASSERT_TEXT(rows_in(store, type, columns), wanted);
}

Test(runs, one_that_is_stopped_in_its_backlog_leaves_the_rows_of_the_past)
{
    use_new_store(false);
    open_world();
    set_slab_size(vans, 40);
    const fleet *made = make_fleet(1, 4, 60);
    for (size_t i = 0; i < made->count; i += 40) {
        put_reports(made->all + i, made->count - i < 40 ? made->count - i : 40, NULL);
        index_history(vans);
    }
    for (int nth = 0; nth < KINDS; nth++) {
        const gw_question *question = question_of(
            nth, nth % 2 ? "filter=valid=true from=2020-06-30T00:00:00.450Z" : "id=vb id=vc");
        const char *wanted = rows_of_the_past(question);
        for (int i = 0; i < 3; i++) {
            ASSERT_OK(try_start(question, kind_name(nth)));
            poll_run();
            cr_assert_eq(gw_movement_run_counts(run)->resumed, i > 0);
            if (i < 2) stop();
        }
        await_rows(kind_name(nth), NULL, wanted);
        stop();
    }
}

/* It reads what there is, gives what is under way as open, and ends. */
static gw_pipeline_info run_stage(int nth, const char *more)
{
    GW_SCOPED(gw_buffer_free) gw_buffer fields = {0};
    for (const char *at = kind_options(nth); *at; at++)
        if (*at == '=' || *at == ' ')
            gw_buffer_add_string(&fields, *at == '=' ? "\": \"" : "\", \"");
        else
            gw_buffer_add(&fields, *at == '-' ? "_" : at, 1);
    const char *name = kind_name(nth);
    const char *definition =
        formatted("{\"name\": \"%s\", \"source\": {\"type\": \"vans\", \"consumer_timeout\": 1},"
                  " \"stages\": [{\"filter\": \"valid = true\"}, {\"%s\": {\"%s\", %s}}],"
                  " \"sinks\": {\"type\": \"%s\", \"crs\": \"local\", \"time\": \"start_time\", "
                  "\"spec\": \"%s\"}}",
                  name, name, gw_buffer_string(&fields), more, name,
                  gw_movement_row_type((gw_movement_kind)nth, name, gw_type_schema(vans)).spec);
    gw_pipelines jobs = {0};
    ASSERT_OK(gw_pipelines_parse(gw_text_of(definition), "job.json", &jobs, &failure));
    ASSERT_OK(gw_pipeline_start(jobs.items[0], store, &failure));
    gw_pipeline_wait(jobs.items[0], -1);
    const gw_pipeline_info info = gw_pipeline_describe(jobs.items[0]);
    gw_pipelines_free(&jobs);
    cr_assert(info.state == GW_PIPELINE_FINISHED, "%s", info.error.message);
    cr_assert_eq(info.failed, 0, "%s", info.last_rejection.message);
    return info;
}

/* One of three stretches of time. */
static void put_turn(gw_type *type, const fleet *made, int64_t turn)
{
    static fleet part;
    part.count = 0;
    for (const report *each = made->all; each < made->all + made->count; each++) {
        const int64_t its_turn = (each->time_ms - EPOCH_MS) / 400;
        if ((its_turn < 2 ? its_turn : 2) == turn) part.all[part.count++] = *each;
    }
    put_reports_in(type, part.all, part.count, NULL);
}

static void run_stages_in_turns(int first, int last)
{
    open_world();
    const fleet *made = make_fleet(2, 4, 60);
    for (int64_t turn = 0; turn < 3; turn++) {
        put_turn(vans, made, turn);
        for (int nth = first; nth <= last; nth++)
            cr_assert_eq(run_stage(nth, "\"lateness\": \"1h\"").late, 0);
    }
    for (int nth = first; nth <= last; nth++) {
        ASSERT_TEXT(rows_in(store, kind_name(nth), NULL),
                    rows_of_the_past(question_of(nth, "filter=valid=true")));
        cr_assert(gw_type_schema(open_type(store, kind_name(nth)))->of_events);
    }
}

Test(runs, stages_that_are_restarted_leave_the_rows_of_the_past)
{
    use_new_store(false);
    run_stages_in_turns(0, KINDS - 1);
}

Test(runs, a_stage_does_so_on_kafka)
{
    use_new_store(true);
    run_stages_in_turns(0, 0);
}

/* The two types have the same ids, and the filter would refuse some of the boats' fixes. */
Test(runs, one_with_another_type_may_be_stopped_in_its_backlog)
{
    use_new_store(false);
    open_world();
    gw_type *const types[] = {vans, create_boats()};
    for (size_t side = 0; side < 2; side++) {
        set_slab_size(types[side], 40);
        const fleet *made = make_fleet(4 + side, 3, 60);
        for (size_t i = 0; i < made->count; i += 40) {
            put_reports_in(types[side], made->all + i, made->count - i < 40 ? made->count - i : 40,
                           NULL);
            index_history(types[side]);
        }
    }
    const char *const options[] = {"with=boats filter=valid=true", "with=boats id=vb"};
    for (int nth = 0; nth < 2; nth++) {
        const gw_question *question = question_of(4, options[nth]);
        const char *wanted = rows_of_the_past(question), *into = formatted("met%d", nth);
        for (int i = 0; i < 7; i++) {
            ASSERT_OK(try_start(question, into));
            poll_run();
            poll_run();
            if (i < 6) stop();
        }
        await_rows(into, NULL, wanted);
        stop();
    }
    ASSERT_FAILS(try_start(question_of(4, "with=vans"), "met"), GW_ERR_INVALID, "another type");
    ASSERT_FAILS(try_start(question_of(4, "with=met0"), "met0"), GW_ERR_INVALID, "run reads");
}

TEST_ON_BOTH_LOGS(runs, a_stage_with_another_type_leaves_the_rows_of_the_past)
{
    open_world();
    gw_type *boats = create_boats();
    for (int64_t turn = 0; turn < 3; turn++) {
        put_turn(vans, make_fleet(2, 3, 60), turn);
        put_turn(boats, make_fleet(3, 3, 60), turn);
        static fleet hidden;
        hidden = *make_fleet(2, 1, 60);
        for (size_t i = 0; i < hidden.count; i++)
            hidden.all[i].id[0] = 'h';
        if (turn == 1) put_reports_in(boats, hidden.all, hidden.count, "navy");
        cr_assert_eq(run_stage(4, "\"lateness\": \"1h\", \"with\": \"boats\"").late, 0);
    }
    ASSERT_TEXT(rows_in(store, "encounters", NULL),
                rows_of_the_past(question_of(4, "with=boats filter=valid=true")));
}

/* So many vans are read in one scan, and `valid` comes and goes within their visits. One run saves
 * the fixes as they wait, and the next uses them. */
Test(runs, the_filters_of_zones_apply_as_they_do_in_the_past)
{
    use_new_store(false);
    open_world();
    gw_type *gates;
    const gw_type_options options = {"gates", "filter:String,*geom:Point,radius:Double",
                                     .crs = "local"};
    ASSERT_OK(gw_store_create_type(store, &options, &gates, &failure));
    gw_writer *writer = open_writer(gates);
    const char *const filters[] = {"valid = true", "valid = false", ""};
    for (size_t i = 0; i < 3; i++) {
        const gw_value values[] = {gw_string_value(filters[i]), gw_point_value(0, 0),
                                   gw_real_value(250)};
        ASSERT_OK(gw_writer_put(writer, formatted("g%zu", i), values, 3, &failure));
    }
    ASSERT_OK(gw_writer_close(writer, &failure));
    const gw_question *question = question_of(3, "zones=gates keep-spikes=true");
    const int64_t lateness_ms = 3600000;
    const gw_movement_run_options live = {true, .lateness_ms = &lateness_ms, .into = "visits"};
    for (int64_t turn = 0; turn < 3; turn++) {
        put_turn(vans, make_fleet(7, 18, 45), turn);
        ASSERT_OK(gw_movement_run_open(vans, question, &live, &run, &failure));
        catch_up();
        stop();
        ASSERT_OK(try_start(question, "visits"));
        catch_up();
        stop();
    }
    const char *wanted = rows_of_the_past(question);
    for (size_t i = 0; i < 3; i++)
        ASSERT_HOLDS(wanted, formatted(",g%zu,", i));
    ASSERT_OK(try_start(question, "visits"));
    await_rows("visits", NULL, wanted);
}

static void put(const char *id, int64_t time_ms, double x, const char *label)
{
    report made = {"", EPOCH_MS + time_ms, .point = {x, 100}, .is_valid = true};
    snprintf(made.id, sizeof made.id, "%s", id);
    put_reports(&made, 1, label);
}

Test(runs, corrections_take_fixes_back_and_late_fixes_go_to_their_sink)
{
    use_new_store(false);
    open_world();
    const char *late = scratch_path("late.jsonl"),
               *more = formatted("\"lateness\": \"1h\", \"late\": {\"file\": \"%s\"}", late);
    put("va", 0, 0, NULL);
    run_stage(0, more);
    for (int64_t i = 1; i <= 3; i++)
        put("va", i * PERIOD_MS, (double)i * 200, NULL);
    put("va", 30, NAN, NULL);
    put("va", 20, 450, "navy");
    put("va", -10, 777, NULL);
    cr_assert_eq(run_stage(0, more).late, 1);
    ASSERT_HOLDS(read_file(late).data, "777");
    ASSERT_TEXT(rows_in(store, "trips", "distance,open"), "200.0,true\n");
}

TEST_ON_BOTH_LOGS(runs, an_open_row_comes_with_a_silence_and_is_replaced)
{
    open_world();
    ASSERT_OK(try_start(question_of(3, "id=va"), "visits"));
    catch_up();
    put("va", 0, 100, NULL);
    put("vb", 0, 100, NULL);
    await_rows("visits", "feature,zone,duration,open", "va,north,0.0,true\n");
    put("va", 50, 350, NULL);
    await_rows("visits", "feature,zone,duration,open", "va,north,0.025,false\n");
}

Test(runs, an_edit_of_a_zone_counts_from_the_next_leg)
{
    use_new_store(false);
    open_world();
    put("va", 0, 100, NULL);
    run_stage(3, "\"lateness\": \"1h\"");
    put_yard("north", "POLYGON((900 0,999 0,999 99,900 0))");
    put_yard("new", "POLYGON((50 0,150 0,150 200,50 200,50 0))");
    put("va", 50, 100, NULL);
    run_stage(3, "\"lateness\": \"1h\"");
    const char *rows = rows_in(store, "visits", "zone,duration,open");
    ASSERT_HOLDS(rows, "north,0.0,false\n");
    ASSERT_HOLDS(rows, "new,0.05,true\n");
}

Test(runs, a_place_with_other_sizes_is_refused)
{
    use_new_store(false);
    open_world();
    put("va", 0, 0, NULL);
    ASSERT_OK(try_start(question_of(0, ""), "trips"));
    catch_up();
    stop();
    const gw_question *other = question_of(0, "stop-radius=5m");
    ASSERT_FAILS(try_start(other, "trips"), GW_ERR_EXISTS, "other sizes");
    ASSERT_OK(try_start(question_of(0, "max-gap=1h keep-spikes=true"), "trips"));
    stop();
    const gw_movement_run_options fresh = {true, true, .into = "trips"};
    ASSERT_OK(gw_movement_run_open(vans, other, &fresh, &run, &failure));
}

Test(runs, rows_ask_for_the_authorizations_of_their_run)
{
    use_new_store(false);
    open_world();
    put("va", 0, 0, NULL);
    put("va", 10, 200, "navy");
    gw_store *public = store;
    ASSERT_OK(gw_store_open_for(public, "navy", &store, &failure));
    vans = open_type(store, "vans");
    const char *wanted = rows_of_the_past(question_of(0, ""));
    ASSERT_OK(try_start(question_of(0, ""), "trips"));
    await_rows("trips", NULL, wanted);
    stop();
    ASSERT_TEXT(rows_in(public, "trips", NULL), "");
    ASSERT_TEXT(rows_in(public, "past0", NULL), "");
    gw_store_close(store);
    store = public;
}

static double sought;

static int search_file(const char *path, const struct stat *about, int kind)
{
    (void)about;
    const gw_text bytes = kind == FTW_F ? read_file(path) : gw_text_of("");
    return memmem(bytes.data, bytes.size, &sought, sizeof sought) != NULL;
}

static bool is_saved(double x)
{
    sought = x;
    return ftw(formatted("%s/embedded/jobs", store->data.text), search_file, 8) == 1;
}

Test(runs, an_erasure_cleans_a_stopped_run_and_a_running_one)
{
    use_new_store(false);
    open_world();
    const gw_question *question = question_of(4, "");
    const double places[] = {12.3456789, 23.4567891, 34.5678912};
    const char *const ids[] = {"va", "vb", "vc"};
    for (int64_t i = 0; i < 6; i++)
        put(ids[i % 3], i / 3 * PERIOD_MS, places[i % 3], NULL);
    ASSERT_OK(try_start(question, "met"));
    await_rows("met", "feature,open", "va,true\nva,true\nvb,true\n");
    stop();
    cr_assert(is_saved(places[0]));
    ASSERT_OK(gw_type_erase(vans, &ids[0], 1, NULL, NULL, &failure));
    cr_assert(!is_saved(places[0]) && is_saved(places[1]));
    ASSERT_OK(try_start(question, "met"));
    catch_up();
    ASSERT_OK(gw_type_erase(vans, &ids[1], 1, NULL, NULL, &failure));
    catch_up();
    stop();
    cr_assert(!is_saved(places[1]) && is_saved(places[2]));
}

/* A van has the id of the boat that is erased first. */
static void meet_boats(gw_type *boats, const double *places)
{
    for (int64_t i = 0; i < 6; i++) {
        const report made = {{'v', i % 3 == 2 ? 'b' : 'a'},
                             EPOCH_MS + i / 3 * PERIOD_MS,
                             .point = {places[i % 3], 100}};
        put_reports_in(i % 3 ? boats : vans, &made, 1, NULL);
    }
    ASSERT_OK(try_start(question_of(4, "with=boats"), "met"));
    await_rows("met", "feature,open", "va,true\nva,true\n");
    stop();
}

Test(runs, an_erasure_in_the_other_type_cleans_a_run_too)
{
    use_new_store(false);
    open_world();
    gw_type *boats = create_boats();
    const double places[] = {12.3456789, 23.4567891, 34.5678912};
    meet_boats(boats, places);
    cr_assert(is_saved(places[1]));
    ASSERT_OK(gw_type_erase(boats, &(const char *){"va"}, 1, NULL, NULL, &failure));
    cr_assert(is_saved(places[0]) && !is_saved(places[1]) && is_saved(places[2]));
    gw_writer *writer = open_writer(boats);
    ASSERT_OK(gw_writer_erase(writer, &(gw_erasure){gw_text_of("vb"), INT64_MIN, INT64_MAX}, 1,
                              &failure));
    ASSERT_OK(gw_writer_close(writer, &failure));
    ASSERT_OK(try_start(question_of(4, "with=boats"), "met"));
    catch_up();
    stop();
    cr_assert(is_saved(places[0]) && !is_saved(places[2]));
}

static bool is_saved_in_kafka(double x)
{
    GW_SCOPED(gw_shelf_close) gw_shelf shelf = gw_shelf_of_store(store);
    GW_SCOPED(gw_checkpoints_free) gw_checkpoints found = {0};
    GW_SCOPED(gw_buffer_free) gw_buffer state = {0};
    ASSERT_OK(gw_checkpoints_read(&shelf, "", &found, &failure));
    ASSERT_OK(gw_checkpoint_read_state(gw_checkpoints_best(&found, found.items->job.text, 0),
                                       &state, &(gw_unread){0}, &failure));
    return memmem(state.data, state.size, &x, sizeof x);
}

Test(runs, it_does_so_on_kafka)
{
    use_new_store(true);
    open_world();
    gw_type *boats = create_boats();
    const double places[] = {12.3456789, 23.4567891, 34.5678912};
    meet_boats(boats, places);
    ASSERT_OK(gw_type_erase(boats, &(const char *){"va"}, 1, NULL, NULL, &failure));
    cr_assert(is_saved_in_kafka(places[0]) && !is_saved_in_kafka(places[1]));
}
