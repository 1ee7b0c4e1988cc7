/* Boost.Geometry's R-tree: bulk loaded, and updated by removing and inserting. */
extern "C" {
#include "contender.h"
}

#include <boost/geometry.hpp>
#include <boost/geometry/index/rtree.hpp>
#include <boost/iterator/function_output_iterator.hpp>

#include <vector>

namespace
{

namespace bg = boost::geometry;
namespace bgi = boost::geometry::index;

using point = bg::model::point<double, 2, bg::cs::cartesian>;
using value = std::pair<point, uint32_t>;

struct same_id {
    bool operator()(const value &a, const value &b) const
    {
        return a.second == b.second;
    }
};

template <typename Variant> struct boost_index {
    std::vector<value> values;
    bgi::rtree<value, Variant, bgi::indexable<value>, same_id> tree;
    std::vector<uint32_t> found;

    template <typename Predicate> answer query(const Predicate &predicate)
    {
        found.clear();
        tree.query(predicate, boost::make_function_output_iterator(
                                  [this](const value &item) { found.push_back(item.second); }));
        return {found.data(), found.size()};
    }

    static void *build(const workload_point *points, size_t count)
    {
        auto *self = new boost_index;
        self->values.reserve(count);
        for (uint32_t id = 0; id < count; id++)
            self->values.emplace_back(point(points[id].x, points[id].y), id);
        self->tree = decltype(tree)(self->values);
        return self;
    }

    static void update(void *index, const workload_move *moves, size_t count)
    {
        auto *self = static_cast<boost_index *>(index);
        for (size_t i = 0; i < count; i++) {
            value &item = self->values[moves[i].id];
            self->tree.remove(item);
            item.first = point(moves[i].to.x, moves[i].to.y);
            self->tree.insert(item);
        }
    }

    static answer window(void *index, const gw_box *box)
    {
        const bg::model::box<point> corners({box->west, box->south}, {box->east, box->north});
        return static_cast<boost_index *>(index)->query(bgi::intersects(corners));
    }

    static answer nearest(void *index, workload_point origin, size_t count)
    {
        return static_cast<boost_index *>(index)->query(
            bgi::nearest(point(origin.x, origin.y), static_cast<unsigned>(count)));
    }

    static void free(void *index)
    {
        delete static_cast<boost_index *>(index);
    }
};

template <typename Variant> constexpr contender enter(const char *name)
{
    using index = boost_index<Variant>;
    return {name, index::build, index::update, index::window, index::nearest, index::free};
}

} // namespace

#define ENTER(variant, node_size) enter<bgi::variant<node_size>>("Boost " #variant " " #node_size)

const contender boost_contenders[] = {
    ENTER(linear, 8),    ENTER(linear, 16),    ENTER(linear, 32),    ENTER(linear, 64),
    ENTER(quadratic, 8), ENTER(quadratic, 16), ENTER(quadratic, 32), ENTER(quadratic, 64),
    ENTER(rstar, 8),     ENTER(rstar, 16),     ENTER(rstar, 32),     ENTER(rstar, 64)};
const size_t boost_contender_count = std::size(boost_contenders);
