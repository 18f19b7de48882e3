# Decides whether GNU Radio's part is built, and finds what only that part needs. Sets
# QEC_WITH_GNURADIO. Only pip builds without it, and then the result is the package gr_qec alone.
set(ENABLE_GNURADIO AUTO CACHE STRING "Under pip, build the blocks and the server: AUTO, ON or OFF")
set(ENABLE_PYTHON OFF) # or GNU Radio's package picks an interpreter; cmake/Python.cmake finds ours

# pip isolates a build with an entry that hides the environment's packages, GNU Radio included.
string(REPLACE ":" ";" unisolated_python_path "$ENV{PYTHONPATH}")
list(FILTER unisolated_python_path EXCLUDE REGEX "/pip-build-env-")

set(QEC_WITH_GNURADIO ON)
if(SKBUILD AND NOT ENABLE_GNURADIO)
    set(QEC_WITH_GNURADIO OFF)
elseif(SKBUILD AND ENABLE_GNURADIO STREQUAL "AUTO")
    # A GNU Radio that the environment cannot import is of no use to it.
    list(JOIN unisolated_python_path ":" path)
    execute_process(COMMAND "${CMAKE_COMMAND}" -E env "PYTHONPATH=${path}" "${Python_EXECUTABLE}" -c
                            "import gnuradio.gr"
                    RESULT_VARIABLE lacks_gnuradio OUTPUT_QUIET ERROR_QUIET)
    if(NOT lacks_gnuradio)
        find_package(Gnuradio 3.10.5 QUIET)
    endif()
    if(lacks_gnuradio OR NOT Gnuradio_FOUND)
        message(NOTICE "gr-qec: this environment has no GNU Radio 3.10.5 or later with its headers; "
                       "building the package gr_qec only")
        set(QEC_WITH_GNURADIO OFF)
    endif()
endif()

if(QEC_WITH_GNURADIO)
    find_package(Gnuradio 3.10.5 REQUIRED COMPONENTS fft)
    find_package(Volk REQUIRED)
    find_package(yaml-cpp REQUIRED)
    if(NOT TARGET yaml-cpp::yaml-cpp) # before its 0.8
        add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
    endif()
endif()
