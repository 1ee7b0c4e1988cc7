#include "movement/fleet.h"

#include "base/arena.h"
#include "feature/value_text.h"

#include <math.h>
#include <stdlib.h>

gw_store *store;
gw_type *vans, *yards;

static gw_question *questions[64];
static size_t question_count;

static int by_arrival(const void *left, const void *right)
{
    const report *a = left, *b = right;
    if (a->arrival_ms != b->arrival_ms) return a->arrival_ms < b->arrival_ms ? -1 : 1;
    return a->time_ms != b->time_ms ? (a->time_ms < b->time_ms ? -1 : 1) : strcmp(a->id, b->id);
}

static double offset(uint64_t *seed, uint64_t most)
{
    return (double)random_below(seed, 2 * most + 1) - (double)most;
}

static gw_point around(uint64_t *seed, gw_point centre, uint64_t most)
{
    centre.x += offset(seed, most);
    centre.y += offset(seed, most);
    return centre;
}

const fleet *make_fleet(uint64_t seed, int vehicles, int fixes)
{
    static fleet made;
    made.count = 0;
    for (int vehicle = 0; vehicle < vehicles; vehicle++) {
        report next = {.time_ms = EPOCH_MS + (int64_t)random_below(&seed, 100), .is_valid = true};
        snprintf(next.id, sizeof next.id, "v%c", 'a' + vehicle);
        gw_point place = around(&seed, (gw_point){0, 0}, 200), step = {0, 0};
        for (int i = 0; i < fixes; i++) {
            cr_assert_lt(made.count + 1, MOST_REPORTS);
            if (random_below(&seed, 6) == 0)
                step = around(&seed, (gw_point){0, 0}, random_below(&seed, 2) * 120);
            place.x += fabs(place.x + step.x) > 400 ? (step.x = -step.x) : step.x;
            place.y += fabs(place.y + step.y) > 400 ? (step.y = -step.y) : step.y;
            next.point = around(&seed, place, random_below(&seed, 25) ? 10 : 20000);
            next.arrival_ms = next.time_ms + (int64_t)random_below(&seed, MOST_DELAY_MS);
            made.all[made.count++] = next;
            if (random_below(&seed, 12) == 0) {
                report *correction = &made.all[made.count++];
                *correction = next;
                correction->arrival_ms++;
                correction->point = around(&seed, place, 80);
                correction->is_valid = random_below(&seed, 2);
            }
            next.time_ms +=
                random_below(&seed, 15) ? PERIOD_MS : 60 + (int64_t)random_below(&seed, 200);
        }
    }
    qsort(made.all, made.count, sizeof *made.all, by_arrival);
    return &made;
}

void put_yard(const char *id, const char *wkt)
{
    gw_writer *writer = open_writer(yards);
    gw_arena *arena = gw_arena_new();
    gw_value shape;
    ASSERT_OK(gw_value_parse(gw_type_schema(yards)->attributes, gw_text_of(wkt), arena, &shape,
                             &failure));
    ASSERT_OK(gw_writer_put(writer, id, &shape, 1, &failure));
    ASSERT_OK(gw_writer_close(writer, &failure));
    gw_arena_free(arena);
}

void open_world(void)
{
    store = open_store(NULL);
    const gw_type_options of_vans = {.name = "vans",
                                     .spec = "valid:Boolean,dtg:Date,*geom:Point",
                                     .time_attribute = "dtg",
                                     .crs = "local",
                                     .partitions = 2},
                          of_yards = {.name = "yards", .spec = "*geom:Polygon", .crs = "local"};
    ASSERT_OK(gw_store_create_type(store, &of_vans, &vans, &failure));
    ASSERT_OK(gw_store_create_type(store, &of_yards, &yards, &failure));
    put_yard("north", "POLYGON((-300 0,300 0,0 400,-300 0))");
    put_yard("west", "POLYGON((-400 -200,0 -200,0 200,-400 200,-400 -200))");
}

void close_world(void)
{
    while (question_count > 0)
        gw_question_free(questions[--question_count]);
    gw_store_close(store);
    store = NULL;
}

gw_type *create_boats(void)
{
    const gw_type_options like_vans = {"boats", gw_type_schema(vans)->spec, .time_attribute = "dtg",
                                       .crs = "local", .partitions = 3};
    gw_type *boats;
    ASSERT_OK(gw_store_create_type(store, &like_vans, &boats, &failure));
    return boats;
}

void put_reports(const report *reports, size_t count, const char *label)
{
    put_reports_in(vans, reports, count, label);
}

void put_reports_in(gw_type *type, const report *reports, size_t count, const char *label)
{
    gw_writer *writer = open_writer(type);
    if (label) ASSERT_OK(gw_writer_set_label(writer, label, &failure));
    for (const report *each = reports; each < reports + count; each++) {
        const gw_value values[] = {
            gw_boolean_value(each->is_valid), gw_time_value(each->time_ms),
            isnan(each->point.x) ? (gw_value){0} : gw_point_value(each->point.x, each->point.y)};
        ASSERT_OK(gw_writer_put(writer, each->id, values, 3, &failure));
    }
    ASSERT_OK(gw_writer_close(writer, &failure));
}

const char *kind_name(int nth)
{
    return (const char *[]){"trips", "stops", "distance", "visits", "encounters"}[nth];
}

const char *kind_options(int nth)
{
    return (const char *[]){"max-gap=100ms stop-duration=50ms", "max-gap=100ms stop-duration=50ms",
                            "max-gap=100ms stop-duration=50ms every=200ms",
                            "max-gap=100ms zones=yards", "max-gap=100ms within=150m"}[nth];
}

gw_question *question_of(int nth, const char *more)
{
    cr_assert_lt(question_count, sizeof questions / sizeof(gw_question *));
    gw_question **made = &questions[question_count++];
    ASSERT_OK(gw_question_new((gw_question_kind)(GW_ASK_TRIPS + nth), made, &failure));
    char text[256], *rest = NULL;
    snprintf(text, sizeof text, "%s %s", kind_options(nth), more);
    for (char *name = strtok_r(text, "=", &rest), *value;
         name && (value = strtok_r(NULL, " ", &rest)); name = strtok_r(NULL, "=", &rest))
        ASSERT_OK(gw_question_set(*made, name, value, &failure));
    return *made;
}
