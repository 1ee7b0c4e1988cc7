#include "feed.h"

#include "base/hash.h"
#include "common/bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FEATURES_IN_BOX = 100, LABELS = 4096, KINDS = 8, MOST_FEATURES = 10000000 };

typedef struct {
    workload_point at;
    uint32_t id;
    uint32_t number; /* In order of time, from 1. */
} event;

struct feed {
    feed_shape shape;
    event *events; /* Made beforehand, so that no contender is charged for it. */
    size_t given;
    char id[ID_SIZE];
    char labels[LABELS][LABEL_SIZE];
};

static void write_labels(feed *source)
{
    static const char *const kinds[KINDS] = {"taxi", "tram", "ship", "bike",
                                             "boat", "limo", "semi", "cart"};
    static const char *const words[] = {"to",      "via",     "depot", "north", "harbour", "gate",
                                        "delayed", "loading", "empty", "route", "airport", "stop"};
    for (size_t i = 0; i < LABELS; i++) {
        char *end = stpcpy(source->labels[i], kinds[i % KINDS]);
        uint64_t dice = gw_hash(&i, sizeof i, source->shape.seed);
        for (size_t left = i / KINDS % 9; left > 0; left--, dice /= 16) {
            const size_t word = dice % 16;
            end += word < sizeof words / sizeof *words ? sprintf(end, " %s", words[word])
                                                       : sprintf(end, " %d", (int)(dice % 1000));
        }
    }
}

feed *feed_new(const feed_shape *shape)
{
    bench_require(shape->features >= QUESTIONS && shape->features < MOST_FEATURES &&
                      shape->updates < UINT32_MAX,
                  "a feed cannot have %zu updates of %zu features", shape->updates,
                  shape->features);
    feed *source = bench_array(1, sizeof *source);
    source->shape = *shape;
    source->events = bench_array(shape->updates, sizeof(event));
    write_labels(source);
    workload *load = workload_new(WORKLOAD_CLUSTERED, shape->features, shape->seed);
    for (uint32_t i = 0; i < shape->updates; i++) {
        const workload_move move = workload_step(load);
        source->events[i] = (event){move.to, move.id, i + 1};
    }
    workload_free(load);
    return source;
}

void feed_free(feed *source)
{
    free(source->events);
    free(source);
}

static int by_vehicle(const void *left, const void *right)
{
    const event *a = left, *b = right;
    if (a->id != b->id) return a->id < b->id ? -1 : 1;
    return a->number < b->number ? -1 : 1;
}

void feed_sort_by_vehicle(feed *source)
{
    qsort(source->events, source->shape.updates, sizeof(event), by_vehicle);
}

size_t feed_rewind(feed *source)
{
    source->given = 0;
    return source->shape.updates;
}

static const char *write_id(char text[ID_SIZE], uint32_t id)
{
    text[0] = 'v';
    for (int i = ID_SIZE - 2; i > 0; i--, id /= 10)
        text[i] = (char)('0' + id % 10);
    text[ID_SIZE - 1] = 0;
    return text;
}

static report report_of(feed *source, const event *happened)
{
    const uint64_t dice = gw_hash(&happened->number, sizeof happened->number, source->shape.seed);
    const uint32_t id = happened->id;
    return (report){.id = write_id(source->id, id),
                    .label = source->labels[source->shape.wordy ? dice % LABELS : id % KINDS],
                    .time_ms = FEED_START_MS + (int64_t)happened->number,
                    .at = happened->at,
                    .speed = (double)((dice >> 16) % 400) / 10,
                    .heading = (int)((dice >> 40) % 360)};
}

bool feed_next(feed *source, report *next)
{
    if (source->given == source->shape.updates) return false;
    *next = report_of(source, &source->events[source->given++]);
    return true;
}

void answer_add(answer *total, const report *found)
{
    total->sum[ROWS]++;
    total->sum[TIMES] += (double)(found->time_ms - FEED_START_MS);
    total->sum[TEXT_SIZES] += (double)(strlen(found->id) + strlen(found->label));
    total->sum[XS] += found->at.x;
    total->sum[YS] += found->at.y;
    total->sum[SPEEDS] += found->speed;
    total->sum[HEADINGS] += found->heading;
}

/* Sums of fractions depend a little on their order. One wrong version changes the times by 1. */
bool answers_agree(const answer *a, const answer *b)
{
    bool agree = true;
    for (int i = 0; i < SUMS; i++)
        agree &= fabs(a->sum[i] - b->sum[i]) < 1e-4;
    return agree;
}

static int by_value(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* The square around `centre` that holds FEATURES_IN_BOX, or all there are. */
static gw_box box_around(workload_point centre, const event *latest, size_t count)
{
    double *reaches = bench_array(count, sizeof *reaches);
    size_t known = 0;
    for (const event *each = latest; each < latest + count; each++)
        if (each->number)
            reaches[known++] = fmax(fabs(each->at.x - centre.x), fabs(each->at.y - centre.y));
    qsort(reaches, known, sizeof *reaches, by_value);
    const double half = known > FEATURES_IN_BOX
                            ? (reaches[FEATURES_IN_BOX - 1] + reaches[FEATURES_IN_BOX]) / 2
                            : 360;
    free(reaches);
    return (gw_box){fmax(centre.x - half, -180), fmax(centre.y - half, -90),
                    fmin(centre.x + half, 180), fmin(centre.y + half, 90)};
}

static void answer_moment(feed *source, const event *latest, question *state, question *box)
{
    for (const event *each = latest; each < latest + source->shape.features; each++) {
        if (!each->number) continue;
        const report found = report_of(source, each);
        answer_add(&state->expected, &found);
        if (found.at.x >= box->box.west && found.at.x <= box->box.east &&
            found.at.y >= box->box.south && found.at.y <= box->box.north)
            answer_add(&box->expected, &found);
    }
}

/* A track spans the time in which a feature reports about UPDATES_PER_FEATURE times. Track `i` is
 * that of feature `i`. */
static void choose_tracks(const feed *source, question *tracks)
{
    const size_t span = source->shape.features * UPDATES_PER_FEATURE;
    for (size_t i = 0; i < QUESTIONS; i++) {
        write_id(tracks[i].id, (uint32_t)i);
        tracks[i].from_ms =
            FEED_START_MS + (int64_t)((source->shape.updates - span) * i / QUESTIONS);
        tracks[i].at_ms = tracks[i].from_ms + (int64_t)span;
    }
}

quiz quiz_for(feed *source)
{
    const feed_shape shape = source->shape;
    event *latest = bench_array(shape.features, sizeof *latest);
    quiz made = {0};
    choose_tracks(source, made.of[TRACK]);
    for (size_t i = 0, played = 0; i < QUESTIONS; i++) {
        event now = {0};
        while (played < shape.updates * (i + 1) / QUESTIONS) {
            now = source->events[played++];
            latest[now.id] = now;
            if (now.id >= QUESTIONS) continue;
            question *track = &made.of[TRACK][now.id];
            const report found = report_of(source, &now);
            if (found.time_ms >= track->from_ms && found.time_ms <= track->at_ms)
                answer_add(&track->expected, &found);
        }
        question *state = &made.of[STATE][i], *box = &made.of[BOX][i];
        state->at_ms = box->at_ms = FEED_START_MS + (int64_t)now.number;
        box->box = box_around(now.at, latest, shape.features);
        answer_moment(source, latest, state, box);
    }
    free(latest);
    return made;
}
