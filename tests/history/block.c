/* Random blocks of records, as any client may write them. */
#include "column/block_writer.h"
#include "feature/feature.h"
#include "feature/msgpack.h"
#include "feature/schema.h"
#include "feature/value_text.h"
#include "history/stored.h"

#include <inttypes.h>
#include <math.h>

#define SPEC                                                                                       \
    "dtg:Date,*geom:Geometry,name:String,count:Long,speed:Double,heat:Float,pair:List[Double],"    \
    "is_on:Boolean"

enum { DTG, GEOM, NAME, COUNT, SPEED, HEAT, PAIR, IS_ON, ATTRIBUTES };
enum { COLUMNS = GW_FIRST_ATTRIBUTE_COLUMN + ATTRIBUTES, MOST_RUNS = 60, MOST_ROWS = 1200 };
enum { STYLES = 6, ID_STYLES = 8 };

typedef struct {
    gw_block block;
    uint64_t seed;
    gw_schema *schema;
    gw_block_writer writer;
    gw_blob_codec codec;
    /* What was written. */
    size_t run_count, row_count;
    gw_buffer ids[MOST_RUNS], values;
    int64_t handovers[MOST_RUNS];
    gw_block_row rows[MOST_ROWS];
    size_t run_of[MOST_ROWS];
    /* A cell is in its attribute's style, but one in `rarity` is in any, or null. */
    uint64_t styles[ATTRIBUTES], rarity, places;
    uint8_t *stored[COLUMNS];
    size_t sizes[COLUMNS];
    size_t next_row;
    gw_dictionary dictionaries[COLUMNS];
    gw_buffer dictionary_bytes[COLUMNS];
    gw_column read_dictionaries[COLUMNS];
} bench;

static bench *self;

static uint64_t below(uint64_t limit)
{
    return random_below(&self->seed, limit);
}

static gw_status fetch(gw_block *block, size_t column, gw_bytes *bytes, gw_error *err)
{
    (void)block, (void)err;
    *bytes = (gw_bytes){self->stored[column], self->sizes[column]};
    return GW_OK;
}

static gw_status fetch_dictionary(gw_block *block, size_t column, const gw_column **dictionary,
                                  gw_error *err)
{
    gw_buffer *bytes = &self->dictionary_bytes[column];
    gw_buffer_clear(bytes);
    gw_column_add_dictionary(bytes, &self->dictionaries[column], &block->context);
    gw_buffer_reserve(bytes, GW_NUMBER_SLACK);
    *dictionary = &self->read_dictionaries[column];
    return gw_column_read_dictionary(&self->read_dictionaries[column], gw_buffer_bytes(bytes),
                                     &block->context, err);
}

/* The next blocks are those of another slab. */
static void empty_dictionaries(void)
{
    for (size_t i = 0; i < COLUMNS; i++) {
        gw_dictionary_free(&self->dictionaries[i]);
        self->dictionaries[i] = (gw_dictionary){0};
    }
}

static void open_bench(void)
{
    cr_assert((self = calloc(1, sizeof *self)));
    ASSERT_OK(gw_schema_new(&(gw_type_options){"t", SPEC, .time_attribute = "dtg"}, "t", 1,
                            &self->schema, &failure));
    self->writer.schema = self->schema;
    self->block = (gw_block){fetch, fetch_dictionary, .context.codec = &self->codec};
}

static void close_bench(void)
{
    gw_block_free(&self->block);
    gw_block_writer_free(&self->writer);
    gw_blob_codec_free(&self->codec);
    gw_schema_free(self->schema);
    gw_buffer_free(&self->values);
    for (size_t i = 0; i < MOST_RUNS; i++)
        gw_buffer_free(&self->ids[i]);
    for (size_t i = 0; i < COLUMNS; i++) {
        free(self->stored[i]);
        gw_buffer_free(&self->dictionary_bytes[i]);
        gw_column_free(&self->read_dictionaries[i]);
    }
    empty_dictionaries();
    free(self);
}

TestSuite(block, .init = open_bench, .fini = close_bench);

static void add_tagged(uint8_t tag, uint64_t bits, size_t size)
{
    gw_buffer_add(&self->values, &tag, 1);
    gw_buffer_add(&self->values, &(uint64_t){htobe64(bits << (64 - 8 * size))}, size);
}

static void add_integer(int64_t integer, bool is_shortest)
{
    msgpack_packer packer = gw_msgpack_packer(&self->values);
    const size_t log_size = below(4), size = (size_t)1 << log_size;
    if (is_shortest)
        msgpack_pack_int64(&packer, integer);
    else if (integer >= 0 && integer >> (8 * size - 1) == 0)
        add_tagged((uint8_t)((below(2) ? 0xcc : 0xd0) + log_size), (uint64_t)integer, size);
    else
        add_tagged(0xd3, (uint64_t)integer, 8);
}

static void add_double(double real)
{
    msgpack_pack_double(&(msgpack_packer){&self->values, gw_msgpack_write}, real);
}

static void add_float(double real)
{
    msgpack_pack_float(&(msgpack_packer){&self->values, gw_msgpack_write}, (float)real);
}

static void add_text(gw_text text)
{
    msgpack_pack_str_with_body(&(msgpack_packer){&self->values, gw_msgpack_write}, text.data,
                               text.size);
}

static double decimal(void)
{
    const double scale = pow(10, (double)self->places);
    return round(random_between(&self->seed, -90, 90) * scale) / scale;
}

static void add_real(uint64_t style, bool is_float)
{
    static const double edges[] = {-0.0, 0, INFINITY, -INFINITY, 0x1p53, -0x1p63, 1e-45, 5e-324};
    void (*add)(double) = is_float ? add_float : add_double;
    const uint64_t bits = random_next(&self->seed);
    if (style < 2)
        add(decimal());
    else if (style == 2)
        add(edges[below(GW_COUNT_OF(edges))]);
    else if (style == 3) /* Half are NaN, with any sign and payload. */
        add_tagged(is_float ? GW_MSGPACK_FLOAT_TAG : GW_MSGPACK_DOUBLE_TAG,
                   is_float ? bits | 0x7f000000 : bits | UINT64_C(0x7fe) << 52, is_float ? 4 : 8);
    else if (style == 4)
        add_float(decimal());
    else
        add_integer((int64_t)below(300) - 100, true);
}

static void add_geometry(uint64_t style)
{
    if (style == 5) {
        const double line[] = {decimal(), decimal(), decimal(), decimal()};
        add_tagged(0xc4, 9 + sizeof line, 1);
        gw_buffer_add(&self->values, "\1\2\0\0\0\2\0\0\0", 9);
        gw_buffer_add(&self->values, line, sizeof line);
        return;
    }
    gw_buffer_add_char(&self->values, (char)GW_MSGPACK_PAIR_TAG);
    for (int i = 0; i < 2; i++)
        (style == 4 && below(2) ? add_float
                                : add_double)(style == 2 ? random_between(&self->seed, -90, 90)
                                              : style == 3 && below(10) == 0 ? -0.0
                                                                             : decimal());
}

static void add_name(uint64_t style, gw_buffer *id)
{
    static const char *const names[] = {"", "Zoë", "a name that is too long for the shortest form"};
    if (style < 2) {
        add_text(gw_buffer_text(id));
    } else if (style == 2) {
        add_tagged(0xda, id->size, 2);
        gw_buffer_add(&self->values, id->data, id->size);
    } else {
        add_text(gw_text_of(style == 3 ? formatted("vessel number %d", (int)below(1000))
                                       : names[below(GW_COUNT_OF(names))]));
    }
}

static void add_count(uint64_t style, gw_buffer *id, int64_t time_ms)
{
    static const int64_t edges[] = {INT64_MIN, INT64_MAX, -33, -32, 127, 128, 65536, -32769};
    add_integer(style == 0   ? strtoll(gw_buffer_string(id), NULL, 10)
                : style == 1 ? time_ms
                : style == 2 ? edges[below(GW_COUNT_OF(edges))]
                : style == 3 ? (int64_t)random_next(&self->seed)
                             : (int64_t)below(400) - 100,
                style != 5);
}

static void add_cell(int attribute, gw_buffer *id, int64_t time_ms)
{
    const uint64_t style = below(self->rarity) ? self->styles[attribute] : below(STYLES + 1);
    if (style == STYLES) {
        gw_buffer_add_char(&self->values, (char)0xc0);
        return;
    }
    switch (attribute) {
    case DTG: add_integer(time_ms, style != 0); break;
    case GEOM: add_geometry(style); break;
    case NAME: add_name(style, id); break;
    case COUNT: add_count(style, id, time_ms); break;
    case PAIR:
        gw_buffer_add_char(&self->values, (char)GW_MSGPACK_PAIR_TAG);
        add_real(style, false);
        add_real(style, false);
        break;
    case IS_ON: gw_buffer_add_char(&self->values, (char)(0xc2 + below(2))); break;
    default: add_real(style, attribute == HEAT);
    }
}

static void add_value(gw_buffer *id, int64_t time_ms, uint64_t attributes)
{
    const bool has_label = below(self->rarity) == 0;
    gw_buffer_add_string(&self->values, has_label ? "\x94\x02\x01" : "\x93\x01\x01");
    if (has_label) add_text(gw_text_of(below(2) ? "admin" : "a&(b|c)"));
    if (below(self->rarity) == 0) attributes = below(ATTRIBUTES + 1);
    if (below(self->rarity))
        gw_buffer_add_char(&self->values, (char)(0x90 + attributes));
    else
        add_tagged(0xdc, attributes, 2);
    for (int i = 0; i < (int)attributes; i++)
        add_cell(i, id, time_ms);
}

static void make_id(gw_buffer *id, uint64_t style)
{
    const int small = (int)below(below(2) ? 12 : 2000);
    gw_buffer_clear(id);
    switch (style) {
    case 0:
    case 1: gw_buffer_printf(id, "%d", small); break;
    case 2: gw_buffer_printf(id, "ship-%03d", small); break;
    case 3: gw_buffer_printf(id, "%0*d", (int)below(4), small); break;
    case 4: gw_buffer_printf(id, "%018" PRIu64, below(UINT64_C(1000000000000000000))); break;
    case 5:
        gw_buffer_printf(id, "%" PRIu64, UINT64_C(9223372036854775000) + (uint64_t)small);
        break;
    case 6: gw_buffer_printf(id, "%cø%x", 'a' + small % 2, small); break;
    default: gw_buffer_printf(id, "%*d", small % 2 ? GW_MAX_ID_SIZE : 40, 1000 + small);
    }
}

/* The decoder tells each row's time, which is not always that of its attribute. */
static void make_rows(void)
{
    const uint64_t id_style = below(ID_STYLES), longest = below(3) ? MOST_ROWS / MOST_RUNS : 1,
                   attributes = below(4) ? ATTRIBUTES : below(ATTRIBUTES);
    const int64_t start_ms = below(4) ? INT64_C(1700000000000) : -5000;
    self->run_count = 1 + below(below(2) ? 4 : MOST_RUNS);
    self->row_count = self->values.size = 0;
    for (size_t run = 0; run < self->run_count; run++) {
        make_id(&self->ids[run], below(self->rarity) ? id_style : below(ID_STYLES));
        int64_t time_ms = start_ms + (int64_t)below(9000);
        for (uint64_t left = 1 + below(longest); left > 0; left--, self->row_count++) {
            const size_t before = self->values.size;
            add_value(&self->ids[run], time_ms += (int64_t)below(3) * 1000, attributes);
            self->run_of[self->row_count] = run;
            self->rows[self->row_count] =
                (gw_block_row){.correction = below(self->rarity) ? 0 : (int64_t)below(5000),
                               .place = {(int64_t)below(INT64_MAX),
                                         llabs(time_ms) + (int64_t)below(self->places + 1),
                                         (int32_t)(run * 37 % GW_MAX_PARTITIONS)},
                               .value.size = self->values.size - before};
        }
    }
    const uint8_t *at = self->values.data;
    for (size_t i = 0; i < self->row_count; at += self->rows[i++].value.size) {
        gw_block_row *row = &self->rows[i];
        row->value.data = at;
        const gw_record record = {.place = row->place,
                                  .key = gw_buffer_bytes(&self->ids[self->run_of[i]]),
                                  .value = row->value};
        gw_update update;
        if (gw_decode(&(gw_decoder){.schema = self->schema}, &record, &update, NULL) != GW_OK ||
            update.kind != GW_UPDATE_CHANGE)
            cr_assert_fail("row %zu is no change", i);
        row->time_ms = update.time_ms;
    }
}

static void write_random_block(void)
{
    static const uint64_t rarities[] = {2, 15, 300, UINT64_MAX, UINT64_MAX};
    self->rarity = rarities[below(GW_COUNT_OF(rarities))];
    self->places = below(12);
    for (int i = 0; i < ATTRIBUTES; i++)
        self->styles[i] = below(STYLES + 1);
    if (below(12) == 0) empty_dictionaries();
    self->writer.dictionaries = below(4) ? self->dictionaries : NULL;
    make_rows();
    for (size_t run = 0, first = 0, end = 0; run < self->run_count; run++, first = end) {
        while (end < self->row_count && self->run_of[end] == run)
            end++;
        const int64_t last_ms = self->rows[end - 1].time_ms;
        self->handovers[run] = below(2) ? GW_NO_HANDOVER : last_ms + (int64_t)below(3) * 700;
        gw_block_row *rows = gw_block_add_run(&self->writer, gw_buffer_text(&self->ids[run]),
                                              end - first, last_ms, self->handovers[run]);
        if (!rows) abort();
        memcpy(rows, self->rows + first, (end - first) * sizeof *rows);
    }
    gw_buffer out = {0};
    size_t ends[COLUMNS];
    gw_block_finish(&self->writer, &out, ends);
    cr_assert_not(out.failed);
    for (size_t i = 0, start = 0; i < COLUMNS; start = ends[i++]) {
        free(self->stored[i]);
        self->stored[i] = copy_with_slack(out.data + start, self->sizes[i] = ends[i] - start);
    }
    gw_buffer_free(&out);
}

/* A cell that is read alone has the value that the whole record gives. */
static bool cells_agree(const gw_update *update, size_t row)
{
    gw_buffer alone = {0}, whole = {0};
    gw_value values[ATTRIBUTES];
    gw_feature_get_all(&(gw_feature){self->schema, .packed = update->packed.data}, values,
                       ATTRIBUTES);
    bool agree = true;
    for (int i = 0; agree && i < ATTRIBUTES; i++) {
        gw_value value;
        agree = gw_column_value(&self->block.columns[GW_FIRST_ATTRIBUTE_COLUMN + i], row,
                                &self->schema->attributes[i], &value, NULL) == GW_OK &&
                value.kind == values[i].kind;
        if (agree) gw_json_add_value(&alone, &value);
        gw_json_add_value(&whole, &values[i]);
    }
    agree = agree && gw_bytes_equal(gw_buffer_bytes(&alone), gw_buffer_bytes(&whole));
    gw_buffer_free(&alone);
    gw_buffer_free(&whole);
    return agree;
}

static gw_status compare(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    (void)ctx;
    for (const gw_update *got = updates; got < updates + count; got++) {
        while (self->next_row < self->row_count && !self->block.chosen[self->next_row])
            self->next_row++;
        const size_t i = self->next_row++;
        if (i >= self->row_count) return gw_fail(err, GW_ERR_INVALID, "a row too many");
        const gw_block_row *row = &self->rows[i];
        if (!gw_bytes_equal(got->value, row->value) ||
            !gw_bytes_equal(got->key, gw_buffer_bytes(&self->ids[self->run_of[i]])) ||
            got->place.offset != row->place.offset ||
            got->place.partition != row->place.partition ||
            got->place.log_time_ms != row->place.log_time_ms ||
            gw_block_numbers(&self->block, GW_COLUMN_CORRECTED)[i] != row->correction ||
            gw_block_handover(&self->block, self->run_of[i]) != self->handovers[self->run_of[i]] ||
            (i % 4 == 0 && !cells_agree(got, i)))
            return gw_fail(err, GW_ERR_INVALID, "row %zu differs", i);
    }
    return GW_OK;
}

static gw_status emit(gw_update_sink sink)
{
    static gw_batch batch;
    batch.sink = sink;
    self->next_row = 0;
    return gw_block_emit(&self->block, &(gw_decoder){.schema = self->schema}, &batch, &failure);
}

Test(block, gives_back_its_records_byte_for_byte)
{
    int forms[GW_FORM_ID_NUMBER + 1] = {0}, places[GW_AS_BITS + 1] = {0}, id_forms[2] = {0},
                                  sharing[2] = {0};
    gw_block *block = &self->block;
    for (int trial = 0; trial < 700; trial++) {
        set_context(formatted("trial %d: ", trial));
        write_random_block();
        ASSERT_OK(gw_block_begin(block, COLUMNS, COLUMNS, &failure));
        cr_assert_eq(block->rows, self->row_count);
        /* Any column may be the first that is read. */
        ASSERT_OK(gw_block_read(block, 1 + below(COLUMNS - 1), &failure));
        ASSERT_OK(gw_block_read(block, GW_COLUMN_CORRECTED, &failure));
        size_t chosen = 0;
        for (size_t row = 0; row < block->rows; row++)
            chosen += block->chosen[row] =
                trial % 2 || row + 1 == block->rows || below(trial % 4 ? 3 : 60) == 0;
        cr_assert_eq(gw_block_count_chosen(block), chosen);
        ASSERT_OK(emit((gw_update_sink){compare, NULL}));
        cr_assert_eq(self->next_row, self->row_count);

        id_forms[self->stored[GW_COLUMN_IDS][0]]++;
        for (size_t i = GW_FIRST_ATTRIBUTE_COLUMN; i < COLUMNS; i++) {
            if (self->sizes[i] == 0) continue;
            forms[self->stored[i][0]]++;
            places[self->stored[i][1] & ~GW_SHARES_ITEMS]++;
            if (self->stored[i][1] & GW_SHARES_ITEMS) sharing[self->stored[i][0] != GW_FORM_NONE]++;
        }
    }
    for (size_t i = 0; i < GW_COUNT_OF(forms); i++)
        cr_assert_gt(forms[i], 0, "no column had form %zu", i);
    for (size_t i = 0; i < GW_COUNT_OF(places); i++)
        cr_assert_gt(places[i], 0, "no column had %zu places", i);
    cr_assert(id_forms[0] > 0 && id_forms[1] > 0 && sharing[0] > 0 && sharing[1] > 0);
}

Test(block, has_nulls_for_an_attribute_that_was_added_later)
{
    const gw_attribute *speed = &self->schema->attributes[SPEED];
    for (int trial = 0; trial < 10; trial++) {
        write_random_block();
        ASSERT_OK(gw_block_begin(&self->block, COLUMNS, COLUMNS + 2, &failure));
        ASSERT_OK(gw_block_read(&self->block, COLUMNS + 1, &failure));
        gw_value value = gw_real_value(1);
        ASSERT_OK(gw_column_value(&self->block.columns[COLUMNS + 1], self->row_count - 1, speed,
                                  &value, &failure));
        cr_assert_eq(value.kind, GW_NULL);
    }
}

static gw_status ignore(const gw_update *updates, size_t count, void *ctx, gw_error *err)
{
    (void)updates, (void)count, (void)ctx, (void)err;
    return GW_OK;
}

/* As a filter would, and then as a listing would. */
static gw_status read_everything(size_t column)
{
    gw_block *block = &self->block;
    gw_status status = gw_block_begin(block, COLUMNS, COLUMNS, &failure);
    /* Millions of rows would only take long. */
    if (status != GW_OK || block->rows > 10 * MOST_ROWS) return status;
    if (column != GW_COLUMN_RUNS) status = gw_block_read(block, column, &failure);
    gw_buffer text = {0};
    for (size_t row = 0; status == GW_OK && column > GW_COLUMN_HEAD && row < block->rows; row++) {
        gw_value value;
        if (gw_column_value(&block->columns[column], row,
                            &self->schema->attributes[column - GW_FIRST_ATTRIBUTE_COLUMN], &value,
                            NULL) == GW_OK)
            gw_json_add_value(&text, &value);
    }
    gw_buffer_free(&text);
    return status == GW_OK ? emit((gw_update_sink){ignore, NULL}) : status;
}

Test(block, that_is_mangled_gives_an_error_or_some_values)
{
    enum { BLOCKS = 250 };
    int refused = 0;
    for (int trial = 0; trial < BLOCKS; trial++) {
        write_random_block();
        for (size_t column = 0; column < COLUMNS; column++) {
            uint8_t *const sound = self->stored[column];
            const size_t size = self->sizes[column], source = below(8) ? column : below(COLUMNS);
            size_t mangled_size = self->sizes[source];
            uint8_t *mangled = copy_with_slack(self->stored[source], mangled_size);
            if (source == column) mangle(&self->seed, mangled, &mangled_size);
            self->stored[column] = copy_with_slack(mangled, self->sizes[column] = mangled_size);
            /* Room that is left from a larger block would hide a write beyond this one's. */
            gw_block_free(&self->block);
            self->block = (gw_block){fetch, fetch_dictionary, .context.codec = &self->codec};
            const gw_status status = read_everything(column);
            cr_assert(status == GW_OK || status == GW_ERR_CORRUPT, "trial %d: %s", trial,
                      failure.message);
            refused += status != GW_OK;
            free(mangled);
            free(self->stored[column]);
            self->stored[column] = sound;
            self->sizes[column] = size;
        }
    }
    cr_assert_gt(refused, BLOCKS * COLUMNS / 2);
}
