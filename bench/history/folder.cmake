if(GEOWAKE_PYTHON)
    add_dependencies(bench-history python_module)
endif()
