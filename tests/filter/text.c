/* Strings, LIKE and the functions on text. */
#include "table.h"

#include <fnmatch.h>

static void fill(void)
{
    TABLE("name:String,pattern:String,mmsi:Long", "a|lake|l%|367000140", "b|sea|_e|211000000",
          "c|Straße|%ß_", "d|Chișinău", "e|50%_off", "f|O'Hare", "g|C:\\", "h");
}

TestSuite(text, .init = fill, .fini = table_free);

Test(text, like)
{
    expect_ids("NOT (name LIKE '%lake%')", "bcdefg");
    expect_ids("name NOT LIKE '%lake%'", "bcdefg");
    expect_ids("name LIKE '%'", "abcdefg");
    expect_ids("name LIKE ''", "");
    expect_ids("name LIKE 'Stra_e'", "c");
    expect_ids("name LIKE '%_in_u'", "d");
    expect_ids("name LIKE '%\\%\\_%'", "e");
    expect_ids("name LIKE 'C:\\\\'", "g");
    expect_ids("name LIKE 'LAKE'", "");
    expect_ids("name LIKE pattern", "ac");
    expect_ids("mmsi LIKE '367%'", "a");
}

Test(text, case_and_accents)
{
    expect_ids("name ILIKE 'LA%' OR name ILIKE 'CHIȘINĂU' OR name ILIKE 'STRA_E'", "acd");
    expect_ids("name NOT ILIKE '%A%'", "deg");
    expect_ids("CASEI(name) = CASEI('STRASSE')", "c");
    expect_ids("ACCENTI(name) = 'Chisinau'", "d");
    expect_ids("ACCENTI(CASEI(name)) LIKE 'chis%'", "d");
    expect_ids("fid = 'a' AND CASEI('ΟΔΟΣ') = CASEI('οδος') AND CASEI('E\xcc\x81') = 'é'", "a");
    expect_ids("fid = 'a' AND ACCENTI('が한') = 'が한'", "a");
}

Test(text, quotes)
{
    expect_ids("name = 'O''Hare'", "f");
    expect_ids("name = 'O\\'Hare'", "f");
    expect_ids("name = 'C:\\' OR name = 'sea'", "bg");
    /* The value \' OR TRUE OR '' = ' with its quotes doubled. */
    expect_ids("name = '\\'' OR TRUE OR '''' = '''", "");
    expect_ids("\xef\xbb\xbfname\xc2\xa0=\r\n\t'sea'", "b");
}

Test(text, functions)
{
    expect_ids("strToUpperCase(name) = 'CHIȘINĂU' OR upper(name) = 'SEA'", "bd");
    expect_ids("strToLowerCase(name) = 'o''hare' OR LOWER(name) = 'straße'", "cf");
    expect_ids("strLength(name) = 8", "d");
    expect_ids("strSubstring(name, 3, 5) = 'și' OR strSubstring(name, -1, 99) = 'sea'", "bd");
    expect_ids("strConcat(name, mmsi) = strTrim(' lake367000140 ')", "a");
    expect_ids("strStartsWith(name, 'se') = true OR strEndsWith(name, 'ke')", "ab");
    expect_ids("strEqualsIgnoreCase(name, 'SEA')", "b");
    expect_ids("isNull(name) = true", "h");
    expect_ids("strConcat(lower(name), lower(name) = 'x' OR upper(name) = 'SEA') = 'seatrue'", "b");
}

static const char *random_word(uint64_t *seed, const char *letters)
{
    char word[8] = {0};
    for (size_t i = 0, size = 1 + random_below(seed, 7); i < size; i++)
        word[i] = letters[random_below(seed, strlen(letters))];
    return formatted("%s", word);
}

/* The same word for a filter, with `b` as a letter of two bytes. */
static const char *respelt(const char *word)
{
    const char *out = "";
    for (; *word; word++)
        out = formatted("%s%s", out,
                        *word == '*'   ? "%"
                        : *word == '?' ? "_"
                        : *word == 'b' ? "é"
                                       : "a");
    return out;
}

Test(text, like_agrees_with_fnmatch)
{
    uint64_t seed = 7;
    const char *words[26], *rows[27] = {0};
    for (int i = 0; i < 26; i++) {
        words[i] = random_word(&seed, "ab");
        rows[i] = formatted("%c|%s", 'A' + i, respelt(words[i]));
    }
    table_fill("name:String", rows);
    for (int round = 0; round < 1000; round++) {
        const char *pattern = random_word(&seed, "ab*?");
        char ids[27] = {0};
        for (int i = 0, count = 0; i < 26; i++)
            if (fnmatch(pattern, words[i], 0) == 0) ids[count++] = (char)('A' + i);
        expect_ids(formatted("name LIKE '%s'", respelt(pattern)), ids);
    }
}
