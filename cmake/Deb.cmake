# `cpack` makes one .deb, with the headers and the Python package in it.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "GNU Radio blocks that decode quantum error correction on a GPU")
set(CPACK_PACKAGE_DESCRIPTION "The library, its headers, the Python package, the GRC blocks, gr-qec and decoding_server.")
set(CPACK_PACKAGE_CONTACT "The gr-qec project" CACHE STRING "The package's maintainer")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
math(EXPR next_minor "${Python_VERSION_MINOR} + 1")
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "gnuradio, python3-rich, python3 (>= 3.${Python_VERSION_MINOR}~), python3 (<< 3.${next_minor})")
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DOCDIR}")
include(CPack)
