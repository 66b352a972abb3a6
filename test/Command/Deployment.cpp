// `topk compile`, `topk doctor`, and the disk cache as processes share it.

#include "CommandTest.h"

using namespace topk::test;
using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

namespace {

class Compile : public CommandTest {};

TEST_F(Compile, WritesABundleForEachTargetOnce) {
  std::string command = "compile --rows 1:2 --cols 100:128 -k 8 --smallest "
                        "--arch sm_80,sm_120 --arch sm_80 -o ";
  EXPECT_THAT(succeed(command + "a.bundle").err,
              HasSubstr("select(smallest=yes) for rows 1 to 2, columns 100 to "
                        "128, k 8: 2 kernels"));
  EXPECT_THAT(read("a.bundle"), StartsWith("TOPKBNDL\1"));
  succeed(command + "b.bundle");
  EXPECT_TRUE(read("a.bundle") == read("b.bundle"));
}

TEST_F(Compile, TakesAnIndexMap) {
  std::string command =
      "compile --rows 1 --cols 100 -k 8 --arch sm_80 -o b --page-size 64";
  expectFailure(2, command, "page_size needs a table");
  EXPECT_THAT(
      succeed(command + " --table-type i32 --table-rows-type i64").err,
      HasSubstr("select(page_size=64, table_rows_type=i64, table_type=i32)"));
}

TEST_F(Compile, BadUsageWritesNothing) {
  std::string shape = "compile --rows 1 --cols 100 ";
  expectFailure(2, shape + "-k 8:4 -o b",
                "MAX in -k must be a whole number from 8");
  expectFailure(2, shape + "-k 0:4 -o b", "-k must be a whole number from 1");
  expectFailure(2, shape + "-k 1: -o b", "MAX in -k");
  expectFailure(2, shape + "-k 8 --arch sm_75 -o b", "--arch must be one of");
  expectFailure(2, shape + "-k 8 -o absent/b", "absent/b");
  expectFailure(2, shape + "-k 8", "--output is required");
}

TEST_F(Compile, TakesASavedProgram) {
  std::string shape = " --rows 1 --cols 100 --arch sm_80 ";
  std::string copy = "cp '" TOPK_TEST_INPUTS "/list_high.mlir' p.mlir;";
  Outcome outcome = topk("compile p.mlir" + shape + "-k 8 -o b", copy);
  EXPECT_THAT(outcome.err, HasSubstr("the saved program list_high for rows 1, "
                                     "columns 100, k 8: 1 kernel"));
  EXPECT_THAT(read("b"), StartsWith("TOPKBNDL\1"));

  expectFailure(2, "compile p.mlir" + shape + "-o c", "-k is required");
  shape += "-k 8 ";
  expectFailure(2, "compile p.mlir" + shape + "-o p.mlir",
                "would overwrite the input");
  expectFailure(2, "compile --values p.mlir" + shape + "-o c",
                "--values is an option of a selection");
  expectFailure(2, "compile p.mlir --program sample" + shape + "-o c",
                "excludes");
  write("cut.mlir", read("p.mlir").substr(0, 700));
  for (std::string file : {"cut.mlir", "scores.npy", "absent.mlir"})
    expectFailure(2, "compile -o c" + shape + file, file + ": ");
}

TEST_F(Compile, AShippedProgramNeedsOnlyTheExtentsThatVary) {
  std::string command = "compile --arch sm_80 -o b --rows 1 --program ";
  expectFailure(2, command + "'route(k=2, experts=8)' -k 2",
                "-k does not vary for route");
  expectFailure(2, command + "'route(k=9, experts=8)'", "option k");
  expectFailure(2, command + "'route(k=2'", "should have ',' or ')'");
  expectFailure(2, command + "'sample(offsets=scalar)'", "--cols is required");
  EXPECT_THAT(
      succeed(command + "'route(k=2, experts=8)'").err,
      HasSubstr("route(experts=8, k=2) for rows 1, columns 8: 1 kernel"));
}

class Doctor : public CommandTest {};

TEST_F(Doctor, ShowsThePartsAndTestsThem) {
  Outcome outcome = topk("doctor", "TOPK_CACHE_DIR=scores.npy/cache");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("driver            unavailable"),
                    HasSubstr("writable        no: Not a directory"),
                    HasSubstr("TOPK_CACHE_DIR=scores.npy/cache"),
                    HasSubstr("emulated sm_90\n  self-test       passed")));
}

TEST_F(Doctor, ADriversErrorStopsOnlyItsOwnGpu) {
  Outcome outcome = topk("doctor", "MOCK_DRIVER_FAILS=cuDeviceGetAttribute "
                                   "LD_LIBRARY_PATH='" TOPK_MOCK_FOLDER "'");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("cuda:0            FAILED: cuDeviceGetAttribute"),
                    HasSubstr("cuda:1            FAILED: cuDeviceGetAttribute"),
                    HasSubstr("self-test       passed")));
}

TEST_F(Doctor, ASenselessVariableIsNamed) {
  expectFailure(2, "doctor", "TOPK_DEBUG_SYNC must be 0 or 1, not 'yes'",
                "TOPK_DEBUG_SYNC=yes");
  expectFailure(2, "doctor", "TOPK_CACHE_BYTES must be a whole number",
                "TOPK_CACHE_BYTES=1G");
}

class Cache : public CommandTest {};

TEST_F(Cache, EightProcessesFillOneFolderAtOnce) {
  Outcome outcome = topk("select scores.npy -k 2 --order value -o out$i.npy & "
                         "done; wait; ls ../cache",
                         "for i in 1 2 3 4 5 6 7 8; do");
  EXPECT_THAT(outcome.out, testing::MatchesRegex("[0-9]+.topk-kernel\n"));
  for (char process = '1'; process <= '8'; ++process)
    EXPECT_THAT(read(std::string("out") + process + ".npy"),
                testing::EndsWith(bytesOf<int32_t>({1, 3, 1, 5})))
        << outcome.err;
}

} // namespace
