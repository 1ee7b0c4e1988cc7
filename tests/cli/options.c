#include "base/buffer.h"
#include "cli/helpers.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

Test(options, every_command_has_help_with_an_example)
{
    const char *help = GEOWAKE("--help");
    ASSERT_HOLDS(help, "Commands:\n  create");
    for (const char *line = strstr(help, "  create"); *line == ' '; line = strchr(line, '\n') + 1) {
        const char *command = word_after(line, " ");
        ASSERT_HOLDS(GEOWAKE(command, "--help"), formatted("Example:\n  geowake %s", command));
    }
    ASSERT_HOLDS(GEOWAKE("help", "query"), "--bbox W,S,E,N");
    ASSERT_HOLDS(ASSERT_EXITS(RUN("geowake-quickstart", "-help"), 0, ""), "Example:");
    ASSERT_HOLDS(ASSERT_EXITS(RUN("geowake-loadtest", "-h"), 0, ""), "Example:");
}

Test(options, wrong_usage_exits_2_and_names_the_cause)
{
    const struct {
        const char *const *words;
        const char *cause;
    } cases[] = {
        {WORDS("geowake"), "expected a command"},
        {WORDS("geowake", "qeury"), "unknown command 'qeury'"},
        {WORDS("geowake", "query"), "expected TYPE"},
        {WORDS("geowake", "types", "-bro", "x"), "unknown option -bro"},
        {WORDS("geowake", "types", "--\x1b[2J"), "unknown option --?[2J"},
        {WORDS("geowake", "query", "t", "sog", ">", "5"), "needs quotes"},
        {WORDS("geowake", "query", "t", "--at"), "--at needs a value"},
        {WORDS("geowake", "query", "t", "--id", "--count"), "--id needs a value"},
        {WORDS("geowake", "query", "t", "--at", "2020"), "ambiguous"},
        {WORDS("geowake", "query", "t", "--at", "2020-02-30"), "not a time"},
        {WORDS("geowake", "query", "t", "--bbox", "1,2,3"), "not four numbers"},
        {WORDS("geowake", "query", "t", "--near", "1,2,3"), "not two numbers"},
        {WORDS("geowake", "query", "t", "--within", "2km"), "within needs near"},
        {WORDS("geowake", "query", "t", "--limit", "0"), "from 1 up"},
        {WORDS("geowake", "query", "t", "--format", "xml"), "not a format"},
        {WORDS("geowake", "create", "t"), "expected --spec"},
        {WORDS("geowake", "alter", "t"), "expected --add"},
        {WORDS("geowake", "alter", "t", "--add", "a:Int", "--add", "b:Int"), "given twice"},
        {WORDS("geowake", "put", "t", "a", "POINT", "(1", "2)"), "needs quotes"},
        {WORDS("geowake-quickstart", "-Dclear=maybe"), "not true or false"},
        {WORDS("geowake-loadtest", "-count", "-5"), "from 1 up"},
    };
    for (size_t i = 0; i < GW_COUNT_OF(cases); i++) {
        const process ended = finish_process(start_process(cases[i].words, (redirection){0}));
        ASSERT_TEXT(ASSERT_EXITS(ended, 2, cases[i].cause), "");
    }
}

Test(options, dashes_and_negative_values)
{
    GEOWAKE("create", "-spec=g:Point", "t");
    GEOWAKE("put", "t", "-5", "POINT (-74 -40)");
    GEOWAKE("put", "t", "--", "--id", "POINT (1 1)");
    ASSERT_TEXT(GEOWAKE("query", "t", "-bbox", "-75,-41, -73,-39"), "fid,g\n'-5,POINT (-74 -40)\n");
    ASSERT_TEXT(GEOWAKE("--timeout", "1m", "query", "t", "--id=--id", "--count"), "1\n");
    ASSERT_TEXT(GEOWAKE("query", "t", "--at", "-5h", "-count"), "0\n");
}

TEST_ON_BOTH_LOGS(options, zk_path_selects_the_catalog)
{
    const char *catalog = formatted("%s", getenv("GEOWAKE_CATALOG"));
    GEOWAKE("create", "usual", "--spec", "g:Point");
    GEOWAKE("create", "other", "--spec", "g:Point", "-zkPath", formatted("/%s/a/b", catalog));
    ASSERT_TEXT(GEOWAKE("types", "--catalog", formatted("%s-a-b", catalog)), "other\n");
    const process listed =
        RUN("geowake", "types", "-zookeepers", "unused", "-zkPath", "/geomesa/ds/kafka");
    ASSERT_TEXT(ASSERT_EXITS(listed, 0, "-zookeepers is not needed"), "usual\n");
    cr_assert_eq(occurrences(listed.err, "\n"), 1);
}

Test(options, an_unreachable_broker_is_named)
{
    /* A port that is ours, and where nothing listens. */
    const int held = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    cr_assert(bind(held, (struct sockaddr *)&address, size) == 0 &&
              getsockname(held, (struct sockaddr *)&address, &size) == 0);
    const char *broker = formatted("127.0.0.1:%d", ntohs(address.sin_port));
    ASSERT_EXITS(RUN("geowake", "types", "--brokers", broker, "--timeout", "1s"), 1, broker);
    close(held);
}
