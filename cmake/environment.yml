# A conda environment in which `make` needs no root.
name: gr-qec
channels: [conda-forge]
dependencies:
  - gnuradio-core=3.10.12
  - gnuradio-grc
  - gnuradio-qtgui
  # Later builds of Qwt are for Qt 6, and abort every plot of gnuradio-qtgui, which uses Qt 5.
  - qwt=6.3.0=*_0
  - gnuradio-zeromq
  - pybind11
  - c-compiler
  - cxx-compiler
  - ccache
  - cmake
  - make
  - ninja
  - pkg-config
  - fmt
  - gtest
  - libboost-devel
  - libhwy
  - yaml-cpp
  - pip
