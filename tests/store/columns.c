/* Counts and groups of a history, which are worked out on columns, against a loop over its rows. */
#include "feature/value_text.h"
#include "segments/appender.h"
#include "store/store.h"
#include "support/stores.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define SPEC "serial:Integer,name:String,class:Integer,speed:Double,far:Long,dtg:Date,*geom:Point"
#define START_MS INT64_C(1700000040000)

enum { SERIAL, NAME, CLASS, SPEED, FAR, DTG, GEOM, ATTRIBUTES };
enum { ROWS = 1500, IDS = 25, PARTITIONS = 3, BUCKET_MS = 60000, HIDDEN_CLASS = 3 };

/* As in SQL. AND takes the lesser, and OR the greater. */
enum { NO, UNKNOWN, YES };

static const char *const names[] = {"Ada", "Adamant", "Zoë", "", "Bea"};

typedef struct {
    char id[8];
    gw_value values[ATTRIBUTES];
    gw_place place;
    int64_t time_ms;
    bool is_labelled, is_corrected;
} row;

static struct {
    uint64_t seed;
    row rows[ROWS];
    int count;
    int64_t clock_ms, offsets[PARTITIONS];
    gw_type *type, *layer, *for_admin;
} trial;

static uint64_t below(uint64_t limit)
{
    return random_below(&trial.seed, limit);
}

static const row *any_row(void)
{
    return &trial.rows[below((uint64_t)trial.count)];
}

static bool is_null(const row *version, int attribute)
{
    return version->values[attribute].kind == GW_NULL;
}

/* Speeds have one decimal in some stretches and two in others, so that one stored number stands for
 * different values in different blocks. */
static double random_speed(void)
{
    if (below(40) == 0) return below(2) ? NAN : random_between(&trial.seed, 0, 3);
    return (double)below(30) / (trial.count / 200 % 2 ? 10 : 100);
}

/* A correction mostly follows soon, and so falls in the same slab. */
static void make_row(row *made)
{
    const uint64_t reach = below(2) && trial.count > 20 ? 20 : (uint64_t)trial.count;
    const row *earlier = reach && below(8) == 0 ? made - 1 - below(reach) : NULL;
    const int id = earlier ? (int)strtol(earlier->id + 1, NULL, 10) : (int)below(IDS);
    trial.clock_ms += (int64_t)below(3) * 200;
    const int64_t event_ms =
        earlier ? earlier->time_ms : trial.clock_ms - (int64_t)below(below(15) ? 10 : 500) * 200;
    *made = (row){.values = {gw_integer_value(trial.count),
                             gw_string_value(names[below(4) ? (size_t)id % 5 : below(5)]),
                             gw_integer_value((int64_t)below(6) - 1), gw_real_value(random_speed()),
                             gw_integer_value(((int64_t)below(5) - 2) * 32768 - (int64_t)below(2)),
                             gw_time_value(event_ms),
                             gw_point_value((id * 70 - 800 + (int)below(300)) / 100.0,
                                            (id % 5 * 200 - 500 + (int)below(300)) / 100.0)},
                  .place = {trial.offsets[id % PARTITIONS]++, trial.clock_ms, id % PARTITIONS},
                  .is_labelled = below(25) == 0};
    snprintf(made->id, sizeof made->id, "s%d", id);
    for (int i = NAME; i < ATTRIBUTES; i++)
        if (below(i < DTG ? 15 : 60) == 0) made->values[i] = (gw_value){0};
    made->time_ms = is_null(made, DTG) ? trial.clock_ms : event_ms;
    for (row *other = trial.rows; other < made && !is_null(made, DTG); other++)
        other->is_corrected |= other->time_ms == made->time_ms && !is_null(other, DTG) &&
                               strcmp(other->id, made->id) == 0;
}

static void write_rows(int count)
{
    gw_appender *appender = NULL;
    gw_buffer value = {0};
    ASSERT_OK(gw_appender_open(&trial.type->history.file, GW_APPEND_COPIES, &appender, &failure));
    for (; count > 0; count--, trial.count++) {
        row *made = &trial.rows[trial.count];
        make_row(made);
        gw_buffer_clear(&value);
        ASSERT_OK(gw_encode_labelled(trial.type->schema, made->values, ATTRIBUTES,
                                     gw_text_of(made->is_labelled ? "admin" : ""), &value,
                                     &failure));
        const gw_record record = {.place = made->place,
                                  .key = gw_text_bytes(gw_text_of(made->id)),
                                  .value = gw_buffer_bytes(&value)};
        ASSERT_OK(gw_appender_add(appender, &record, 1, made->time_ms, &failure));
    }
    ASSERT_OK(gw_appender_flush(appender, &failure));
    gw_appender_close(appender);
    gw_buffer_free(&value);
}

/* NaN for null. */
static double number_of(const row *version, int attribute)
{
    const gw_value *value = &version->values[attribute];
    return value->kind == GW_NULL ? NAN : attribute == SPEED ? value->real : (double)value->integer;
}

static const char *const operators[] = {"<", "<=", "=", "<>", ">=", ">"};

static uint8_t compared(double left, uint64_t relation, double right)
{
    const bool holds[] = {
        left<right, left <= right, left == right, left != right, left >= right, left> right};
    return isnan(left) || isnan(right) ? UNKNOWN : holds[relation] ? YES : NO;
}

static const char *name_of(int attribute)
{
    return trial.type->schema->attributes[attribute].name;
}

typedef enum {
    TO_NUMBER,
    TO_ATTRIBUTE,
    IS_NULL,
    NAME_IS,
    NAME_LIKE,
    ID_IN,
    BY_LOG_TIME,
    BY_EVENT_TIME,
    IN_BOX,
    TEST_KINDS
} test_kind;

typedef struct {
    test_kind kind;
    int attribute;
    uint64_t relation;
    double number;
    const char *name;
    const row *sample, *other;
    gw_box box;
} test;

static gw_box random_box(void)
{
    const double x = (double)below(36) / 2 - 10, y = (double)below(20) / 2 - 7;
    return (gw_box){x, y, x + (double)below(30) / 2, y + (double)below(30) / 2};
}

static bool lies_in(const row *version, const gw_box *box)
{
    const gw_point at = version->values[GEOM].geometry.point;
    return !is_null(version, GEOM) && at.x >= box->west && at.x <= box->east &&
           at.y >= box->south && at.y <= box->north;
}

static const char *text_of_test(const test *self)
{
    const char *relation = operators[self->relation];
    char time[GW_TIME_TEXT_SIZE];
    switch (self->kind) {
    case TO_NUMBER:
        return formatted("%s %s %.17g", name_of(self->attribute), relation, self->number);
    case TO_ATTRIBUTE: return formatted("speed %s class", relation);
    case IS_NULL: return formatted("%s IS NULL", name_of(self->attribute));
    case NAME_IS: return formatted("name %s '%s'", relation, self->name);
    case NAME_LIKE: return formatted("name LIKE '%s%%'", self->name);
    case ID_IN: return formatted("fid IN ('%s', '%s', 'none')", self->sample->id, self->other->id);
    case BY_LOG_TIME:
        return formatted("KafkaLogTime %s '%s'", relation,
                         gw_time_format(self->sample->place.log_time_ms, time));
    case BY_EVENT_TIME:
        return formatted("dtg %s '%s'", relation, gw_time_format(self->sample->time_ms, time));
    default:
        return formatted("BBOX(geom, %g, %g, %g, %g)", self->box.west, self->box.south,
                         self->box.east, self->box.north);
    }
}

static uint8_t verdict_of_test(const test *self, const row *version)
{
    const char *name = is_null(version, NAME) ? NULL : version->values[NAME].text.data;
    switch (self->kind) {
    case TO_NUMBER:
        return compared(number_of(version, self->attribute), self->relation, self->number);
    case TO_ATTRIBUTE:
        return compared(number_of(version, SPEED), self->relation, number_of(version, CLASS));
    case IS_NULL: return is_null(version, self->attribute) ? YES : NO;
    case NAME_IS:
        return name ? compared((double)strcmp(name, self->name), self->relation, 0) : UNKNOWN;
    case NAME_LIKE:
        return !name ? UNKNOWN : strncmp(name, self->name, strlen(self->name)) == 0 ? YES : NO;
    case ID_IN:
        return !strcmp(version->id, self->sample->id) || !strcmp(version->id, self->other->id) ? YES
                                                                                               : NO;
    case BY_LOG_TIME:
        return compared((double)version->place.log_time_ms, self->relation,
                        (double)self->sample->place.log_time_ms);
    case BY_EVENT_TIME:
        return compared(number_of(version, DTG), self->relation, (double)self->sample->time_ms);
    default: return is_null(version, GEOM) ? UNKNOWN : lies_in(version, &self->box) ? YES : NO;
    }
}

static const char *random_test(uint8_t verdicts[ROWS])
{
    test made = {.kind = below(3) ? (test_kind)below(TEST_KINDS) : TO_NUMBER};
    made.attribute = CLASS + (int)below(3);
    if (made.kind == IS_NULL && made.attribute == SPEED) made.attribute = below(2) ? NAME : GEOM;
    made.relation = below(GW_COUNT_OF(operators));
    made.name = names[below(GW_COUNT_OF(names))];
    made.sample = any_row();
    made.other = any_row();
    made.box = random_box();
    made.number = made.kind == TO_NUMBER ? number_of(made.sample, made.attribute) : 0;
    if (isnan(made.number)) made.number = 0.5;
    for (int i = 0; i < trial.count; i++)
        verdicts[i] = verdict_of_test(&made, &trial.rows[i]);
    return text_of_test(&made);
}

static const char *random_filter(int depth, uint8_t verdicts[ROWS])
{
    if (depth == 0 || below(4) == 0) return random_test(verdicts);
    const char *left = random_filter(depth - 1, verdicts);
    if (below(6) == 0) {
        for (int i = 0; i < trial.count; i++)
            verdicts[i] = YES - verdicts[i];
        return formatted("NOT (%s)", left);
    }
    uint8_t others[ROWS] = {0};
    const char *right = random_filter(depth - 1, others);
    const bool is_and = below(2);
    for (int i = 0; i < trial.count; i++)
        if (is_and == (others[i] < verdicts[i])) verdicts[i] = others[i];
    return formatted("(%s %s %s)", left, is_and ? "AND" : "OR", right);
}

/* A row that matches, with the text of its group's first columns. */
typedef struct {
    char key[120];
    const row *version;
} member;

static int by_key_then_turn(const void *left, const void *right)
{
    const member *a = left, *b = right;
    const int order = strcmp(a->key, b->key);
    if (order || a->version == b->version) return order;
    return gw_version_before(a->version->time_ms, &a->version->place, b->version->time_ms,
                             &b->version->place)
               ? -1
               : 1;
}

static void add_field(gw_buffer *line, gw_value value)
{
    if (value.kind == GW_NULL) gw_buffer_add_string(line, "null");
    gw_buffer_add_value(line, &value);
    gw_buffer_add_char(line, '|');
}

static void make_key(member *self, const gw_grouping *grouping)
{
    const row *version = self->version;
    gw_buffer key = {0};
    for (int64_t i = 0; grouping->every_ms && i < 2; i++)
        add_field(&key, gw_time_value((version->time_ms / BUCKET_MS + i) * BUCKET_MS));
    for (int i = NAME; grouping->by && i <= FAR; i++)
        if (strstr(grouping->by, name_of(i))) add_field(&key, version->values[i]);
    if (grouping->by && strstr(grouping->by, "fid")) add_field(&key, gw_string_value(version->id));
    if (grouping->grid > 0) {
        const gw_point at = version->values[GEOM].geometry.point;
        add_field(&key, gw_integer_value((int64_t)floor(at.x / grouping->grid)));
        add_field(&key, gw_integer_value((int64_t)floor(at.y / grouping->grid)));
    }
    snprintf(self->key, sizeof self->key, "%s", gw_buffer_string(&key));
    gw_buffer_free(&key);
}

#define MEASURES "count,distinct(fid),first(serial),last(speed),count(name),max(far),last(fid)"

static void add_measures(gw_buffer *line, const member *first, const member *end)
{
    bool has_id[IDS] = {0};
    int64_t ids = 0, named = 0;
    gw_value speed = {0}, far = {0};
    for (const member *each = first; each < end; each++) {
        const row *version = each->version;
        bool *is_known = &has_id[strtol(version->id + 1, NULL, 10)];
        ids += !*is_known;
        *is_known = true;
        named += !is_null(version, NAME);
        if (!isnan(number_of(version, SPEED))) speed = version->values[SPEED];
        if (!is_null(version, FAR) &&
            (far.kind == GW_NULL || version->values[FAR].integer > far.integer))
            far = version->values[FAR];
    }
    const gw_value measures[] = {gw_integer_value(end - first),
                                 gw_integer_value(ids),
                                 first->version->values[SERIAL],
                                 speed,
                                 gw_integer_value(named),
                                 far,
                                 gw_string_value(end[-1].version->id)};
    for (size_t i = 0; i < GW_COUNT_OF(measures); i++)
        add_field(line, measures[i]);
}

typedef struct {
    char all[ROWS][240];
    size_t count;
} lines;

static void keep_line(lines *list, gw_buffer *line)
{
    if (list->count == ROWS) abort();
    snprintf(list->all[list->count++], sizeof *list->all, "%s", gw_buffer_string(line));
    gw_buffer_free(line);
}

static bool note_group(const gw_feature *group, void *list)
{
    gw_buffer line = {0};
    for (int i = 0; i < (int)gw_feature_schema(group)->attribute_count; i++)
        if (gw_feature_get(group, i).kind != GW_GEOMETRY)
            add_field(&line, gw_feature_get(group, i));
    keep_line(list, &line);
    return true;
}

static int by_text(const void *left, const void *right)
{
    return strcmp(left, right);
}

static void check_groups(gw_type *type, const gw_history_query *query, const bool matches[ROWS])
{
    static const char *const keys[] = {NULL, NULL, "name", "class", "speed", "fid", "name,far,fid"};
    static member members[ROWS];
    static lines got, expected;
    gw_grouping grouping = {keys[below(GW_COUNT_OF(keys))], .measures = MEASURES};
    grouping.every_ms = below(3) ? 0 : BUCKET_MS;
    grouping.grid = below(3) ? 0 : 2.5;
    size_t count = got.count = expected.count = 0;
    for (int i = 0; i < trial.count; i++) {
        const row *version = &trial.rows[i];
        if (!matches[i] || version->is_corrected || (grouping.grid > 0 && is_null(version, GEOM)))
            continue;
        members[count].version = version;
        make_key(&members[count++], &grouping);
    }
    qsort(members, count, sizeof *members, by_key_then_turn);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(members[end].key, members[first].key) == 0)
            end++;
        gw_buffer line = {0};
        gw_buffer_add_string(&line, members[first].key);
        add_measures(&line, members + first, members + end);
        keep_line(&expected, &line);
    }
    if (count == 0 && !grouping.by && !grouping.every_ms && grouping.grid == 0)
        strcpy(expected.all[expected.count++], "0|0|null|null|0|null|null|");

    gw_groups *groups = NULL;
    ASSERT_OK(gw_type_group(type, query, &grouping, &groups, &failure));
    gw_groups_each(groups, note_group, &got);
    gw_groups_free(groups);
    qsort(got.all, got.count, sizeof *got.all, by_text);
    qsort(expected.all, expected.count, sizeof *expected.all, by_text);
    size_t same = 0;
    while (same < got.count && same < expected.count && !strcmp(got.all[same], expected.all[same]))
        same++;
    ASSERT_TEXT(same < got.count ? got.all[same] : "no more",
                same < expected.count ? expected.all[same] : "no more");
}

static void check_count(gw_type *type, const gw_history_query *query, const bool matches[ROWS])
{
    uint64_t count = 0, expected = 0;
    for (int i = 0; i < trial.count; i++)
        expected += matches[i] && !(query->corrected && trial.rows[i].is_corrected);
    ASSERT_OK(gw_type_count(type, query, &count, &failure));
    ASSERT_TEXT(formatted("%" PRIu64, count), formatted("%" PRIu64, expected));
}

static void check_random_query(void)
{
    gw_type *type = below(2) ? trial.type : below(2) ? trial.layer : trial.for_admin;
    const uint64_t state = trial.seed;
    uint8_t verdicts[ROWS] = {0};
    const char *text = random_filter((int)below(4), verdicts);
    set_context(formatted("after %d rows, at %" PRIu64 ", %s: ", trial.count, state, text));
    gw_filter *filter = NULL;
    if (below(5)) ASSERT_OK(gw_filter_parse(text, &filter, &failure));
    const gw_box box = random_box();
    const int64_t from_ms = any_row()->time_ms, to_ms = from_ms + (int64_t)below(1000) * 200;
    gw_history_query query = {.filter = filter, .corrected = below(2)};
    query.from_ms = below(3) ? NULL : &from_ms;
    query.to_ms = below(3) ? NULL : &to_ms;
    query.box = below(4) ? NULL : &box;
    query.id = below(12) ? NULL : any_row()->id;
    bool matches[ROWS] = {0};
    for (int i = 0; i < trial.count; i++) {
        const row *version = &trial.rows[i];
        matches[i] =
            (!version->is_labelled || type == trial.for_admin) &&
            (type != trial.layer || compared(number_of(version, CLASS), 2, HIDDEN_CLASS) == NO) &&
            (!filter || verdicts[i] == YES) && (!query.from_ms || version->time_ms >= from_ms) &&
            (!query.to_ms || version->time_ms <= to_ms) && (!query.box || lies_in(version, &box)) &&
            (!query.id || strcmp(version->id, query.id) == 0);
    }
    check_count(type, &query, matches);
    check_groups(type, &query, matches);
    gw_filter_free(filter);
}

/* Each round asks with its last rows still unindexed, and again once they are in a slab. */
static void run_trial(uint64_t seed, int64_t slab_size)
{
    enum { ROUNDS = 5, QUERIES = 30 };
    static const char *const columns[] = {"far", "geom", "speed", "name", "serial", "class"};
    use_new_store(false);
    gw_store *store = open_store(NULL), *admin = NULL;
    trial.seed = seed;
    trial.clock_ms = START_MS;
    const gw_type_options options = {"ships", SPEC, "dtg", .partitions = PARTITIONS};
    ASSERT_OK(gw_store_create_type(store, &options, &trial.type, &failure));
    const gw_layer_options layer = {"some", formatted("class <> %d", HIDDEN_CLASS), columns,
                                    GW_COUNT_OF(columns)};
    ASSERT_OK(gw_type_create_layer(trial.type, &layer, &trial.layer, &failure));
    ASSERT_OK(gw_store_open_for(store, "admin", &admin, &failure));
    trial.for_admin = open_type(admin, "ships");
    set_slab_size(trial.type, slab_size);
    for (int round = 0; round < ROUNDS; round++) {
        write_rows(ROWS / ROUNDS - 40);
        index_history(trial.type);
        write_rows(40);
        for (int i = 0; i < QUERIES; i++)
            check_random_query();
        index_history(trial.type);
        for (int i = 0; i < QUERIES; i++)
            check_random_query();
    }
    gw_store_close(admin);
    gw_store_close(store);
}

/* There are enough blocks for several threads. */
Test(columns, of_tiny_blocks_give_the_counts_and_groups_of_their_rows)
{
    run_trial(1, 200);
}

Test(columns, of_larger_blocks_give_the_counts_and_groups_of_their_rows)
{
    run_trial(2, 3000);
}
