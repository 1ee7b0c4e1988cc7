#include "cli/helpers.h"

#include <pty.h>
#include <unistd.h>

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
