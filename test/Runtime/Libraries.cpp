// What happens when a library that the runtime loads is not there.

#include "CudaDevice.h"
#include "SharedLibrary.h"
#include "Support/Errors.h"

#include <dlfcn.h>

using namespace topk;
using namespace topk::test;

TEST(Libraries, AMissingOneIsNamedWithItsRole) {
  EXPECT_THAT([] { SharedLibrary("libtopk-absent.so", "the widget"); },
              failsWith(ErrorKind::Unavailable,
                        "cannot load the widget: libtopk-absent.so"));
}

TEST(Libraries, AMissingFunctionIsNamed) {
  SharedLibrary library("libm.so.6", "the maths library");
  EXPECT_EQ(library.function<double(double)>("sqrt")(9), 3);
  EXPECT_THAT([&] { library.function<void()>("absent"); },
              failsWith(ErrorKind::Unavailable, "no function absent"));
}

TEST(Libraries, AMissingDriverIsUnavailableEveryTime) {
  if (dlopen("libcuda.so.1", RTLD_LAZY))
    GTEST_SKIP() << "this machine has a CUDA driver";
  for (int attempt = 0; attempt < 2; ++attempt)
    EXPECT_THAT([] { createCudaDevice(); },
                failsWith(ErrorKind::Unavailable,
                          "cannot load the CUDA driver: libcuda.so.1"));
}
