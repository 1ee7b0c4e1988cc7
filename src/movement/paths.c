/* Rows that are runs of legs: trips, stops, and the line of a whole track. */
#include "movement/parts.h"

typedef struct {
    gw_fix first, last;
    double metres;
    int64_t points; /* 0 while none is under way. */
    bool goes_far;  /* A trip has got beyond the radius of a stop. */
    gw_line line;
} path;

static path *path_of(const mover *m)
{
    return (path *)m->own;
}

static gw_line_style style_of(const gw_movement *engine)
{
    return (gw_line_style){&engine->odometer, engine->options.simplify_m};
}

static bool draws(const gw_movement *engine)
{
    return !engine->options.draws_no_lines && !engine->options.is_probing;
}

static void end_path(lane *work, mover *m, row made)
{
    path *own = path_of(m);
    const gw_line_style style = style_of(work->engine);
    made.feature = m;
    made.start_ms = own->first.time_ms;
    made.end_ms = own->last.time_ms;
    made.path.from = own->first.point;
    made.path.to = own->last.point;
    made.path.metres = own->metres;
    made.path.points = own->points;
    made.path.wkb = gw_line_take(&own->line, &style);
    gw_row_add(work, made);
    *own = (path){0};
}

static gw_value line_value(const row *made)
{
    return made->path.wkb.size
               ? (gw_value){GW_GEOMETRY, .geometry = gw_line_geometry(&made->path.wkb)}
               : (gw_value){0};
}

static int64_t path_since(const mover *m)
{
    return path_of(m)->points ? path_of(m)->first.time_ms : INT64_MAX;
}

static void save_path(const gw_movement *engine, const mover *m, gw_buffer *out)
{
    (void)engine;
    const path *own = path_of(m);
    gw_buffer_add_varint(out, (uint64_t)own->points);
    if (own->points == 0) return;
    gw_put_fix(out, &own->first);
    gw_put_fix(out, &own->last);
    gw_put_real(out, own->metres);
    gw_buffer_add_varint(out, own->goes_far);
    gw_line_save(&own->line, out);
}

static void restore_path(lane *work, mover *m, gw_unread *in)
{
    path *own = path_of(m);
    own->points = gw_take_time(in);
    if (own->points == 0) return;
    own->first = gw_take_fix(in);
    own->last = gw_take_fix(in);
    own->metres = gw_take_real(in);
    own->goes_far = gw_take_varint(in);
    gw_line_restore(&own->line, in);
    work->has_failed |= own->line.wkb.failed || own->line.skipped.failed;
}

static void free_path(mover *m)
{
    gw_line_free(&path_of(m)->line);
}

static void drop_told(mover *m, int64_t start_ms)
{
    int64_t *told = (int64_t *)m->told.data;
    for (size_t i = 0, count = m->told.size / sizeof *told; i < count; i++) {
        if (told[i] != start_ms) continue;
        told[i] = told[count - 1];
        m->told.size -= sizeof *told;
        return;
    }
}

void gw_trip_note_told(lane *work, mover *m, int64_t start_ms)
{
    drop_told(m, start_ms);
    gw_buffer_add(&m->told, &start_ms, sizeof start_ms);
    work->has_failed |= m->told.failed;
}

/* The legs of a previewed trip may turn out to be a stop. */
static void withdraw_told(lane *work, mover *m, const gw_leg *last)
{
    for (size_t i = m->told.size / sizeof(int64_t); i-- > 0;) {
        const int64_t start_ms = ((const int64_t *)m->told.data)[i];
        if (start_ms >= last->to.time_ms || start_ms == path_since(m)) continue;
        drop_told(m, start_ms);
        gw_row_add(work, (row){m, start_ms, later_of(start_ms, work->engine->options.from_ms),
                               last->known_ms, .is_withdrawn = true});
    }
}

static void end_trip(lane *work, mover *m, int64_t known_ms)
{
    path *own = path_of(m);
    if (own->goes_far) {
        if (own->last.time_ms >= work->engine->options.from_ms) drop_told(m, own->first.time_ms);
        end_path(work, m,
                 (row){.known_ms = known_ms,
                       .is_open = known_ms == INT64_MAX && own->last.time_ms == m->frontier_ms});
    } else if (own->points) {
        free_path(m);
        *own = (path){0};
    }
}

static bool is_under_way(const gw_leg *leg)
{
    return !(leg->is_stopped | leg->is_silence);
}

/* Takes the legs for as long as they are under way, which the first is. Gives the next. */
static const gw_leg *extend_trip(const gw_movement *engine, path *own, const gw_leg *first,
                                 const gw_leg *end)
{
    const gw_line_style style = style_of(engine);
    if (own->points == 0) {
        own->first = first->from;
        own->points = 1;
        if (draws(engine)) gw_line_move(&own->line, &style, &first->from);
    }
    const gw_leg *next = first;
    double metres = own->metres;
    for (; next < end && is_under_way(next); next++)
        metres += next->metres;
    own->metres = metres;
    own->last = next[-1].to;
    own->points += next - first;
    for (const gw_leg *leg = first; !own->goes_far && leg < next; leg++)
        own->goes_far = !gw_odometer_is_within(&engine->odometer, own->first.point, leg->to.point,
                                               engine->options.stop_m);
    for (const gw_leg *leg = first; draws(engine) && leg < next; leg++)
        gw_line_draw(&own->line, &style, &leg->to);
    return next;
}

static void take_trips(lane *work, mover *m, const gw_leg *legs, size_t count)
{
    path *own = path_of(m);
    for (const gw_leg *leg = legs, *end = legs + count; leg < end;) {
        if (is_under_way(leg)) {
            leg = extend_trip(work->engine, own, leg, end);
            continue;
        }
        m->frontier_ms = leg->to.time_ms;
        if (own->points) end_trip(work, m, leg->known_ms);
        while (leg < end && !is_under_way(leg))
            leg++;
    }
    withdraw_told(work, m, &legs[count - 1]);
}

static void finish_trip(lane *work, mover *m)
{
    end_trip(work, m, INT64_MAX);
}

static void trip_values(const gw_movement *engine, const row *made, gw_value *values)
{
    (void)engine;
    values = gw_row_head(made, 0, values);
    *values++ = gw_metres_value(made->path.metres);
    *values++ = gw_point_value(made->path.from.x, made->path.from.y);
    *values++ = gw_point_value(made->path.to.x, made->path.to.y);
    *values++ = gw_boolean_value(made->is_open);
    *values = line_value(made);
}

const analysis gw_analysis_of_trips = {
    "feature:String,start_time:Date,end_time:Date,duration:Double,"
    "distance:Double,origin:Point,destination:Point,open:Boolean,"
    "*geom:Geometry",
    sizeof(path),
    .needs_stops = true,
    .has_path = true,
    .take = take_trips,
    .values = trip_values,
    .finish = finish_trip,
    .since = path_since,
    .save = save_path,
    .restore = restore_path,
    .free = free_path};

static void end_stop(lane *work, mover *m, int64_t known_ms, bool is_open)
{
    const path *own = path_of(m);
    const gw_movement_options *options = &work->engine->options;
    work->left_out.sparse_stops += own->points == 2 && own->first.time_ms <= options->to_ms &&
                                   own->last.time_ms >= options->from_ms;
    if (own->points) end_path(work, m, (row){.known_ms = known_ms, .is_open = is_open});
}

static void take_stops(lane *work, mover *m, const gw_leg *legs, size_t count)
{
    path *own = path_of(m);
    for (const gw_leg *leg = legs; leg < legs + count; leg++) {
        if (!leg->is_stopped) {
            if (own->points) end_stop(work, m, leg->known_ms, false);
            continue;
        }
        if (own->points == 0) own->first = leg->from;
        own->points += own->points ? 1 : 2;
        own->last = leg->to;
    }
}

static void finish_stop(lane *work, mover *m)
{
    end_stop(work, m, INT64_MAX, true);
}

static void stop_values(const gw_movement *engine, const row *made, gw_value *values)
{
    (void)engine;
    values = gw_row_head(made, 0, values);
    *values++ = gw_boolean_value(made->is_open);
    *values = gw_point_value(made->path.from.x, made->path.from.y);
}

const analysis gw_analysis_of_stops = {
    "feature:String,start_time:Date,end_time:Date,duration:Double,open:Boolean,*geom:Point",
    sizeof(path),
    .needs_stops = true,
    .has_path = true,
    .take = take_stops,
    .values = stop_values,
    .finish = finish_stop,
    .since = path_since,
    .save = save_path,
    .restore = restore_path,
    .free = free_path};

static void take_line(lane *work, mover *m, const gw_leg *legs, size_t count)
{
    const gw_movement *engine = work->engine;
    const gw_line_style style = style_of(engine);
    path *own = path_of(m);
    for (const gw_leg *leg = legs; leg < legs + count; leg++) {
        if (leg->to.time_ms < engine->options.from_ms || leg->to.time_ms > engine->options.to_ms)
            continue;
        const bool joins = own->points > 0 && !leg->is_silence;
        if (own->points++ == 0) own->first = leg->to;
        own->last = leg->to;
        if (joins) own->metres += leg->metres;
        if (draws(engine)) (joins ? gw_line_draw : gw_line_move)(&own->line, &style, &leg->to);
    }
}

static void finish_line(lane *work, mover *m)
{
    if (path_of(m)->points)
        end_path(work, m, (row){.known_ms = work->engine->options.keeps_order ? m->number : 0});
}

static void line_values(const gw_movement *engine, const row *made, gw_value *values)
{
    (void)engine;
    *values++ = gw_time_value(made->start_ms);
    *values++ = gw_time_value(made->end_ms);
    *values++ = gw_integer_value(made->path.points);
    *values++ = gw_metres_value(made->path.metres);
    *values = made->path.points == 1 ? gw_point_value(made->path.from.x, made->path.from.y)
                                     : line_value(made);
}

const analysis gw_analysis_of_lines = {
    "start_time:Date,end_time:Date,points:Long,distance:Double,*geom:Geometry",
    sizeof(path),
    .has_path = true,
    .take = take_line,
    .values = line_values,
    .finish = finish_line,
    .free = free_path};
