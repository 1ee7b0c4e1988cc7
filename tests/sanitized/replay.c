/* Gives a fuzzer each of its stored inputs, where there is no libFuzzer. */
#include "base/files.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        gw_buffer input = {0};
        gw_error err;
        if (gw_file_read(argv[i], SIZE_MAX / 4, &input, &err) != GW_OK) {
            fprintf(stderr, "%s\n", err.message);
            return 1;
        }
        /* Of the exact size, so that reading past its end is caught. */
        uint8_t *exact = malloc(input.size ? input.size : 1);
        if (!exact) return 1;
        if (input.size) memcpy(exact, input.data, input.size);
        LLVMFuzzerTestOneInput(exact, input.size);
        free(exact);
        gw_buffer_free(&input);
    }
    return argc < 2;
}
