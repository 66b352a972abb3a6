// The name of an output decides its format. test/Python/test_command.py loads
// the same formats with NumPy and safetensors.

#include "CommandTest.h"
#include "Formats/TensorFile.h"

using namespace topk;
using namespace topk::formats;
using namespace topk::test;

namespace {

class Outputs : public CommandTest {
protected:
  std::string readTensor(const std::string &name, Format format,
                         const ReadOptions &options) {
    std::string file = read(name);
    EXPECT_EQ(detectFormat(asBytes(file), ""), format) << name;
    Tensor tensor = parseTensorFile(asBytes(file), "", options);
    EXPECT_EQ(tensor.shape, (Extents{2, 2}));
    return std::string(asText(tensor.load()));
  }

  const std::string select = "select scores.npy -k 2 --smallest ";
  const std::string indices = bytesOf<int32_t>({0, 2, 2, 4});
  const std::string values = bytesOf<float>({1, 3, -2, 0});
};

TEST_F(Outputs, AContainerHoldsOneArrayOrBoth) {
  for (const auto &[extension, format] :
       {std::pair{std::string(".npz"), Format::Npz},
        std::pair{std::string(".safetensors"), Format::Safetensors}}) {
    succeed(select + "-o i" + extension + " --values v" + extension);
    EXPECT_EQ(readTensor("i" + extension, format, {}), indices);
    EXPECT_EQ(readTensor("v" + extension, format, {}), values);
    succeed(select + "-o both" + extension + " --values ./both" + extension);
    EXPECT_EQ(readTensor("both" + extension, format, {"indices"}), indices);
    EXPECT_EQ(readTensor("both" + extension, format, {"values"}), values);
  }
}

TEST_F(Outputs, CsvHasALineForEachRow) {
  succeed("select scores.npy -k 7 -o i.CSV --values v.csv");
  EXPECT_EQ(read("i.CSV"), "1,3,5,4,2,0,-1\n1,5,0,3,4,2,-1\n");
  EXPECT_EQ(read("v.csv"), "9,9,7,5,3,1,-inf\nnan,8,6,4,0,-2,-inf\n");
  expectFailure(2, select + "-o x.csv --values x.csv",
                "only a .npz or .safetensors file can hold both");
}

TEST_F(Outputs, ANameThatPromisesNoFormatGetsNpy) {
  for (std::string name : {"indices", ".hidden", "run.2", "tmp.Xq3hT0bZ9a"}) {
    succeed(select + "-o " + name);
    EXPECT_EQ(read(name), npy("<i4", "(2, 2)", indices));
  }
}

TEST_F(Outputs, OtherFormatsAreRefusedBeforeTheInputIsRead) {
  for (std::string extension : {".pt", ".json", ".txt", ".gz", ".safetensor"})
    for (std::string flag : {"-o", "--values"})
      expectFailure(2, "select absent.npy -k 1 " + flag + " x.npy" + extension,
                    "does not write " + extension + " files");
  for (std::string extension : {".ptx", ".so", ".npz"})
    expectFailure(2, "compile absent.mlir -o x" + extension,
                  "not a " + extension + " file");
}

TEST_F(Outputs, ALargeFileIsWrittenWholeAcrossItsFlushes) {
  write("x.npy", npy("|u1", "(1,)", "a"));
  succeed("select x.npy -k 9000000 -o i.npz");
  std::vector<int32_t> expected(9000000, -1);
  expected[0] = 0;
  std::string file = read("i.npz");
  EXPECT_TRUE(asText(parseTensorFile(asBytes(file), "").load()) ==
              bytesOf(expected));
}

TEST_F(Outputs, AFailedWriteOfAnyFormatKeepsTheOldFile) {
  for (std::string name : {"i.npz", "i.safetensors", "i.csv"}) {
    write(name, "old indices");
    expectFailure(1, "select scores.npy -k 10000 -o " + name,
                  "cannot write '" + name + "': File too large",
                  "ulimit -f 16;");
    EXPECT_EQ(read(name), "old indices");
  }
}

} // namespace
