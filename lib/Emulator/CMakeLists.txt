# libtopk-emulator.so, which runs kernels on the CPU and checks them.

# Statically, so that a machine that installs the wheel needs no Boost.
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost REQUIRED CONFIG COMPONENTS context)

add_library(topk-emulator SHARED
  Check/Checker.cpp
  Check/HappensBefore.cpp
  Check/MatrixBounds.cpp
  Check/ShadowMemory.cpp
  DeviceMemory.cpp
  Emulator.cpp
  Execute/Fiber.cpp
  Execute/Scheduler.cpp
  Execute/Spins.cpp
  Execute/WarpOperation.cpp
  Execute/Wave.cpp
  Grid.cpp
  Mapping.cpp
  Translate/GridSynchronisation.cpp
  Translate/HostKernel.cpp
  Translate/Instrument.cpp
  Translate/LowerIntrinsics.cpp
  Translate/Retarget.cpp
  Translate/SiteBuilder.cpp)
target_include_directories(topk-emulator PRIVATE .)
target_link_libraries(topk-emulator PRIVATE Boost::context)
topk_link_llvm(topk-emulator
  LLVM analysis asmparser bitreader nativecodegen orcjit transformutils)
topk_hide_llvm(topk-emulator)

# To find uses after return, ASan would map a second stack for every fiber.
if(CMAKE_CXX_COMPILER_ID MATCHES Clang AND CMAKE_CXX_FLAGS MATCHES
   "sanitize=[a-z,-]*address")
  target_compile_options(topk-emulator PRIVATE
                         -fsanitize-address-use-after-return=never)
endif()
