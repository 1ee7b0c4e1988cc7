target_compile_definitions(bench-history PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}"
    DUCKDB_PROGRAM="${PROJECT_SOURCE_DIR}/build/duckdb/bin/duckdb")
