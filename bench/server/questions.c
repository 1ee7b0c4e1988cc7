/* What is asked, and whether the answers are right. */
#include "contender.h"

#include "common/bench.h"
#include "geo/geometry.h"
#include "geo/surface.h"

#include <math.h>
#include <stdlib.h>

static const double METRES_PER_DEGREE = 111226.3; /* On the sphere of Redis, which needs metres. */

gw_point reported(workload_point point)
{
    return (gw_point){round(point.x * 1e7) / 1e7, round(point.y * 1e7) / 1e7};
}

static bool note_distance(const gw_feature *feature, void *farthest_m)
{
    *(double *)farthest_m = gw_feature_distance(feature);
    return true;
}

question *questions_new(workload *load, gw_view *view, bool is_nearest, size_t results,
                        size_t count)
{
    question *questions = bench_array(count, sizeof *questions);
    for (question *q = questions; q < questions + count;) {
        const gw_point at = reported(workload_place(load));
        double radius_m = 0;
        gw_error err;
        bench_require(gw_view_query(view, &(gw_query){.near = &at, .limit = results}, note_distance,
                                    &radius_m, &err) == GW_OK,
                      "%s", err.message);
        /* A square as large as that circle. */
        const double side_m = radius_m * sqrt(M_PI), dy = side_m / 2 / METRES_PER_DEGREE;
        const double dx = dy / cos(at.y * M_PI / 180);
        const gw_point low = reported((workload_point){at.x - dx, at.y - dy});
        const gw_point high = reported((workload_point){at.x + dx, at.y + dy});
        *q = (question){is_nearest ? results : 0,
                        at,
                        {low.x, low.y, high.x, high.y},
                        side_m,
                        side_m,
                        radius_m * 1.1};
        q += gw_box_covers(&(gw_box){-180, -80, 180, 80}, &q->box);
    }
    return questions;
}

void answer_add(answer *found, uint32_t id, double x, double y, double distance_m)
{
    bench_require(found->count < MOST_RESULTS, "an answer has over %d points", MOST_RESULTS);
    found->rows[found->count].id = id;
    found->rows[found->count].at = (gw_point){x, y};
    found->rows[found->count++].distance_m = distance_m;
}

/* The box, grown by what the contender may err, or shrunk if `sign` is negative. */
static gw_box blurred(const contender *who, const question *q, double sign)
{
    /* A box in metres is wider on its polar side. */
    const double skew = tan(fabs(q->centre.y) * M_PI / 180) * q->height_m / 6371e3;
    const double share = who->distance_error > 0 ? who->distance_error + skew : 0;
    const double dy = sign * (q->height_m * share + who->position_error_m) / METRES_PER_DEGREE;
    const double dx = dy / cos(q->centre.y * M_PI / 180);
    return (gw_box){q->box.west - dx, q->box.south - dy, q->box.east + dx, q->box.north + dy};
}

void answer_check(const contender *who, const workload *load, const question *q,
                  const answer *found)
{
    gw_crs crs;
    gw_surface earth;
    gw_crs_parse(NULL, &crs, NULL);
    gw_surface_init(&earth, &crs, NULL);
    const gw_box outer = blurred(who, q, 1), inner = blurred(who, q, -1);
    const double slack_m = who->position_error_m + 0.001;
    bool *is_listed = bench_array(load->count, sizeof *is_listed);
    double farthest_m = 0;
    for (size_t i = 0; i < found->count; i++) {
        const uint32_t id = found->rows[i].id;
        bench_require(id < load->count && !is_listed[id], "%s repeats or invents %u", who->name,
                      id);
        is_listed[id] = true;
        const gw_point at = reported(load->points[id]);
        const gw_box place = gw_box_of_point(at);
        const double metres = gw_surface_between_points(&earth, q->centre, at);
        farthest_m = fmax(farthest_m, metres);
        bench_require(gw_surface_between_points(&earth, at, found->rows[i].at) <= slack_m,
                      "%s has %u in another place", who->name, id);
        bench_require(q->nearest ? fabs(found->rows[i].distance_m - metres) <=
                                       metres * who->distance_error + slack_m
                                 : gw_box_covers(&outer, &place),
                      "%s has %u at a wrong distance, or outside the box", who->name, id);
    }
    bench_require(!q->nearest || found->count == q->nearest, "%s gives %zu of the nearest %zu",
                  who->name, found->count, q->nearest);
    const double sure_m = farthest_m * (1 - 2 * who->distance_error) - 2 * slack_m;
    const double near_degrees = q->nearest ? farthest_m / 110e3 : q->box.north - q->box.south;
    for (uint32_t id = 0; id < load->count; id++) {
        if (fabs(load->points[id].y - q->centre.y) > near_degrees || is_listed[id]) continue;
        const gw_point at = reported(load->points[id]);
        const gw_box place = gw_box_of_point(at);
        bench_require(q->nearest ? !gw_surface_points_within(&earth, q->centre, at, sure_m)
                                 : !gw_box_covers(&inner, &place),
                      "%s misses %u", who->name, id);
    }
    free(is_listed);
}
