# These tests watch which step the indexer is in and which files are renamed, and run the programs.
target_link_options(test-faults PRIVATE
    LINKER:--wrap=gw_index_segments,--wrap=gw_index_rewrite,--wrap=gw_index_keyframe
    LINKER:--wrap=gw_index_prune,--wrap=rename)
add_dependencies(test-faults program-geowake)
target_sources(test-faults PRIVATE fixtures/write.c)
