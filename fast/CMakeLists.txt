cmake_minimum_required(VERSION 3.26)
project(omnitron LANGUAGES C)

option(OMNITRON_PORTABLE "Leave out the AVX2 variants of the kernels" OFF)

find_package(Python REQUIRED COMPONENTS Interpreter Development.SABIModule)

# kernels.h is the one statement of the interface: cffi reads it without its preprocessor lines.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS csrc/kernels.h)
file(READ csrc/kernels.h header)
string(REGEX REPLACE "\n#[^\n]*" "" declarations "${header}")
file(WRITE ${CMAKE_BINARY_DIR}/declarations.h "${declarations}")
file(WRITE ${CMAKE_BINARY_DIR}/prelude.c "#include \"kernels.h\"\n")
add_custom_command(
  OUTPUT _native.c
  COMMAND Python::Interpreter -m cffi.gen_src read-sources
          omnitron._native declarations.h prelude.c _native.c
  DEPENDS csrc/kernels.h)

file(GLOB kernels CONFIGURE_DEPENDS csrc/*.c)
set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra;-Wconversion")

python_add_library(_native MODULE USE_SABI 3.11 WITH_SOABI _native.c ${kernels})
set_target_properties(_native PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)
target_include_directories(_native PRIVATE csrc)
target_compile_definitions(_native PRIVATE $<$<BOOL:${OMNITRON_PORTABLE}>:OMNITRON_PORTABLE>)
# A fused multiply-add would break the exact sums, and make results depend on the processor.
target_compile_options(_native PRIVATE -ffp-contract=off)
# Packing the halves of a two_double into one register chains their latencies: a third slower.
target_compile_options(_native PRIVATE -fno-tree-slp-vectorize)
target_link_libraries(_native PRIVATE m)
install(TARGETS _native DESTINATION omnitron)
