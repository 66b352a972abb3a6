# The file formats. The readers parse bytes in memory, and open no file.

find_package(nlohmann_json 3 REQUIRED)
find_package(ZLIB REQUIRED)

# The wheel ships the command to machines that may lack these four, so
# their static libraries are preferred. Debian 12's smaller zip libraries will
# not do: its minizip misreads zip64, and its libzip is only shared.
find_library(ARCHIVE_LIBRARY NAMES libarchive.a archive REQUIRED)
find_library(BZ2_LIBRARY NAMES libbz2.a bz2 REQUIRED)
find_library(LZMA_LIBRARY NAMES liblzma.a lzma REQUIRED)
find_library(ZSTANDARD_LIBRARY NAMES libzstd.a zstd REQUIRED)
find_path(ARCHIVE_INCLUDE_DIR archive.h REQUIRED)

add_library(topk-formats STATIC
  NoEncryption.cpp
  Npy.cpp
  Npz.cpp
  OtherFormats.cpp
  ReadOptions.cpp
  Safetensors.cpp
  Tensor.cpp
  TensorFile.cpp
  Zip.cpp)
target_include_directories(topk-formats
  INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/..
  PRIVATE ${ARCHIVE_INCLUDE_DIR})
target_link_libraries(topk-formats PRIVATE
  ${ARCHIVE_LIBRARY} ${BZ2_LIBRARY} ${LZMA_LIBRARY} ${ZSTANDARD_LIBRARY}
  nlohmann_json::nlohmann_json ZLIB::ZLIB)
