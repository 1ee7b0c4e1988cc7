#include "support/process.h"

TEST_ON_BOTH_LOGS(manual, the_library_example_runs)
{
    const char *out = ASSERT_EXITS(RUN("example"), 0, "");
    const char *moved = strstr(out, "\nmoved: fid:7 | seen:");
    cr_assert(strncmp(out, "new: fid:7 | seen:", 18) == 0 && moved, "%s", out);
    ASSERT_HOLDS(moved, "geom:POINT (-97.75 30.28)\nfid:7 | seen:");
    ASSERT_HOLDS(moved, "geom:POINT (-97.74 30.27)\n");
}
