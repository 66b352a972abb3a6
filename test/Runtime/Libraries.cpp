// What happens when a library that the runtime loads is not there.

#include "CompilerProcess.h"
#include "CudaDevice.h"
#include "Plugins.h"
#include "Support/Errors.h"
#include "topk/topk.h"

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

TEST(Libraries, OneOfAnotherReleaseIsRefused) {
  EXPECT_THAT([] { openPlugin(TOPK_OTHER_RELEASE, "the widget"); },
              failsWith(ErrorKind::Unavailable,
                        "is of topk 0.0.1, but libtopk.so is of"));
}

TEST(Libraries, ABuildIdIsAHashOrAnError) {
  EXPECT_THAT(compilerBuild(), testing::MatchesRegex("[0-9a-f]{40}"));
  EXPECT_THAT([] { readBuildId("/dev/null", "the widget"); },
              failsWith(ErrorKind::Unavailable, "it has no build ID"));
}

TEST(Libraries, AMissingDriverIsUnavailableEveryTime) {
  if (dlopen("libcuda.so.1", RTLD_LAZY))
    GTEST_SKIP() << "this machine has a CUDA driver";
  for (int attempt = 0; attempt < 2; ++attempt)
    EXPECT_THAT([] { createCudaDevice(); },
                failsWith(ErrorKind::Unavailable,
                          "cannot load the CUDA driver: libcuda.so.1"));
  topk_runtime *runtime = nullptr;
  EXPECT_EQ(topk_runtime_create(nullptr, &runtime), TOPK_ERROR_UNAVAILABLE);
  EXPECT_THAT(topk_last_error(),
              testing::HasSubstr("cannot load the CUDA driver"));
  EXPECT_THAT(topk_last_error(),
              testing::ContainsRegex("install NVIDIA's driver.*device cpu"));
}
