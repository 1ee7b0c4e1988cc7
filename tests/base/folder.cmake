# These tests make the system's calls fail.
target_link_options(test-base PRIVATE LINKER:--wrap=malloc,--wrap=reallocarray,--wrap=getentropy)
