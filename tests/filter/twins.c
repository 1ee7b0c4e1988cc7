/* Text and JSON give the same tree. */
#include "table.h"

#include "feature/value_text.h"
#include "filter/order.h"

#include <glob.h>

static void add_node(gw_buffer *out, const gw_node *node)
{
    gw_buffer_printf(out, "(%d.%d ", node->kind, node->variant);
    double number = 0;
    if (gw_node_real(node, &number)) {
        gw_buffer_printf(out, "%a", number);
    } else if (node->kind == GW_NODE_LITERAL) {
        /* The examples spell the ends of intervals with and without zeros. */
        gw_value value = node->value;
        int64_t time_ms = 0;
        if (value.kind == GW_STRING && strchr(value.text.data, ':') &&
            gw_time_parse(value.text.data, &time_ms, NULL) == GW_OK)
            value = gw_time_value(time_ms);
        gw_buffer_printf(out, "%d:", node->value.kind);
        gw_buffer_add_value(out, &value);
    } else if (node->kind == GW_NODE_BOX) {
        const gw_box box = node->box;
        gw_buffer_printf(out, "%a %a %a %a", box.west, box.south, box.east, box.north);
    } else {
        /* The names of functions are in any letter case. */
        for (const char *c = node->name.data; *c; c++)
            gw_buffer_printf(out, "%c", node->kind == GW_NODE_FUNCTION ? *c | 0x20 : *c);
    }
    for (const gw_node *child = node->first; child; child = child->next)
        add_node(out, child);
    gw_buffer_add_char(out, ')');
}

static const char *tree_of(const char *text)
{
    gw_filter *filter = NULL;
    ASSERT_OK(gw_filter_parse(text, &filter, &failure));
    gw_buffer out = {0};
    add_node(&out, filter->root);
    const char *tree = formatted("%s", gw_buffer_string(&out));
    gw_buffer_free(&out);
    gw_filter_free(filter);
    return tree;
}

static void expect_twins(const char *text, const char *json)
{
    const char *a = tree_of(text), *b = tree_of(json);
    cr_expect_str_eq(a, b, "%s\n%s\n%s", text, a, b);
}

Test(twins, every_example_of_the_standard)
{
    const char *folder = shared_data("cql2/examples");
    glob_t found;
    cr_assert_eq(glob(formatted("%s/text/*.txt", folder), 0, NULL, &found), 0);
    cr_expect_eq(found.gl_pathc, 120);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *name = strrchr(found.gl_pathv[i], '/') + 1;
        const char *twin = formatted("%s/json/%.*s.json", folder, (int)strcspn(name, "-."), name);
        expect_twins(read_file(found.gl_pathv[i]).data, read_file(twin).data);
    }
    globfree(&found);
}

Test(twins, each_kind_of_json_value)
{
    expect_twins("a NOT IN (1.5, 'x', TRUE, NULL, DATE('2020-06-30'))",
                 " {\"op\":\"not\",\"args\":[{\"args\":[{\"property\":\"a\"},"
                 "[1.5,\"x\",true,null,{\"date\":\"2020-06-30\"}]],\"op\":\"in\"}]}");
    expect_twins("DWITHIN(BBOX(1, 2, 3, 4), POINT(5 6), 7, meters)",
                 "{\"op\":\"dwithin\",\"args\":[{\"bbox\":[1,2,3,4]},"
                 "{\"type\":\"Point\",\"coordinates\":[5,6]},7,\"meters\"]}");
    expect_twins("t DURING 2020-06-30T00:00:00Z/'..'",
                 "{\"op\":\"t_during\",\"args\":[{\"property\":\"t\"},"
                 "{\"interval\":[{\"timestamp\":\"2020-06-30T00:00:00Z\"},\"..\"]}]}");
}
