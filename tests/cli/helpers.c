#include "cli/helpers.h"

#include <pty.h>
#include <unistd.h>

void check_text(const char *actual, const char *expected, bool whole, const char *file, int line)
{
    cr_assert(whole ? strcmp(actual, expected) == 0 : strstr(actual, expected) != NULL,
              "%s:%d: got\n%.4000s\nexpected%s\n%s", file, line, actual, whole ? "" : " in it",
              expected);
}

size_t occurrences(const char *text, const char *words)
{
    size_t count = 0;
    for (; (text = strstr(text, words)); text++)
        count++;
    return count;
}

const char *word_after(const char *text, const char *words)
{
    ASSERT_HOLDS(text, words);
    const char *word = strstr(text, words) + strlen(words);
    word += strspn(word, " ");
    return formatted("%.*s", (int)strcspn(word, " \n"), word);
}

process run_on_terminal(const char *const *words, const char *typed)
{
    int keyboard, terminal;
    cr_assert(openpty(&keyboard, &terminal, NULL, NULL, NULL) == 0);
    cr_assert(write(keyboard, typed, strlen(typed)) == (ssize_t)strlen(typed));
    process ended = finish_process(start_process(words, (redirection){terminal, terminal}));
    close(terminal);
    ended.out = "";
    char shown[4096];
    for (ssize_t size; (size = read(keyboard, shown, sizeof shown)) > 0;)
        ended.out = formatted("%s%.*s", ended.out, (int)size, shown);
    close(keyboard);
    return ended;
}
