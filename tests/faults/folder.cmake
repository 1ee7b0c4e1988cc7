# These tests watch which step the indexer is in and which files are renamed, and run the programs.
target_link_options(test-faults PRIVATE
    LINKER:--wrap=gw_index_segments,--wrap=gw_index_overlay,--wrap=gw_prune_epoch,--wrap=rename)
add_dependencies(test-faults program-geowake)
