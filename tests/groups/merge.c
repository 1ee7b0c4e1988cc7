/* Which thread gets which block is left to chance, so this merges two groupers itself. */
#include "feature/feature.h"
#include "feature/schema.h"
#include "feature/value_text.h"
#include "support/support.h"
#include "view/grouper.h"

static const gw_schema *schema;

static void add(gw_grouper *grouper, const char *id, const char *flag, int64_t tons)
{
    const gw_value values[] = {flag ? gw_string_value(flag) : (gw_value){0},
                               tons ? gw_integer_value(tons) : (gw_value){0}};
    ASSERT_OK(gw_grouper_add(grouper, &(gw_feature){schema, id, .values = values}, 0, &failure));
}

static bool add_row(const gw_feature *group, void *text)
{
    for (int i = 0; i < (int)gw_feature_schema(group)->attribute_count; i++) {
        const gw_value value = gw_feature_get(group, i);
        gw_buffer_add_char(text, i ? ',' : ' ');
        gw_buffer_add_value(text, &value);
    }
    return true;
}

Test(groups, merge_though_each_has_met_the_texts_in_another_order)
{
    gw_schema *own = NULL;
    ASSERT_OK(gw_schema_of_results(&(gw_type_options){"ships", .spec = "flag:String,tons:Long"},
                                   &own, &failure));
    const gw_grouping grouping = {
        "flag", .measures = "count,distinct(fid),sum(tons),min(tons),median(tons)"};
    const gw_grouper_options options = {schema = own, true, .grouping = &grouping};
    gw_grouper *first = NULL, *second = NULL;
    ASSERT_OK(gw_grouper_open(&options, &first, &failure));
    ASSERT_OK(gw_grouper_open(&options, &second, &failure));
    add(first, "a1", "NO", 5);
    add(first, "b1", "DE", 0);
    add(first, "a1", NULL, 7);
    add(second, "c1", "SE", 1);
    add(second, "b1", "DE", 9);
    add(second, "b1", "NO", 2);
    add(second, "a1", "NO", 20);
    add(second, "a1", NULL, 0);
    ASSERT_OK(gw_grouper_merge(first, second, &failure));
    gw_grouper_free(second);
    gw_groups *groups = NULL;
    ASSERT_OK(gw_grouper_finish(first, &groups, &failure));
    gw_grouper_free(first);
    gw_buffer text = {0};
    gw_groups_each(groups, add_row, &text);
    ASSERT_TEXT(gw_buffer_string(&text),
                " DE,2,1,9,9,9.0 NO,3,2,27,2,5.0 SE,1,1,1,1,1.0 ,2,1,7,7,7.0");
    gw_buffer_free(&text);
    gw_groups_free(groups);
    gw_schema_free(own);
}
