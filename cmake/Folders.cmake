# Most of a compiler's time goes into GNU Radio's, Stim's and pybind11's headers. So each folder's
# C++ files are compiled as one, but for those that have options of their own.
function(compile_by_folder)
    foreach(target ${ARGN})
        set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
        get_target_property(sources ${target} SOURCES)
        list(FILTER sources INCLUDE REGEX "/.*\\.cc$")
        foreach(source ${sources})
            folder_name("${CMAKE_CURRENT_SOURCE_DIR}" "${source}" group)
            set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
        endforeach()
    endforeach()
endfunction()

# Such as lib_decode_lut.
function(folder_name base source result)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${base}")
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "${folder}" name)
    set(${result} ${name} PARENT_SCOPE)
endfunction()
