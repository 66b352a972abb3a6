// The .npz reader, on archives that are right, damaged and dishonest.

#include "Files.h"
#include "Formats/TensorFile.h"
#include "Support/Errors.h"

#include <numeric>

using namespace topk;
using namespace topk::formats;
using namespace topk::test;

static std::string threeFloats() { return bytesOf<float>({1, 2, 3}); }
static std::string array() { return npy("<f4", "(3,)", threeFloats()); }

static std::string read(const std::string &file,
                        const ReadOptions &options = {}) {
  return std::string(
      asText(toScores(parseTensorFile(asBytes(file), "x", options)).data));
}

static void expectArchiveRefused(const std::string &file,
                                 const std::string &text,
                                 const ReadOptions &options = {}) {
  EXPECT_THAT([&] { read(file, options); }, isRefused(text));
}

TEST(Npz, StoredOrDeflatedWithOrWithoutZip64) {
  for (int method : {0, kDeflate})
    for (bool zip64 : {false, true})
      EXPECT_EQ(read(zip({{"arr_0.npy", array(), method, zip64}})),
                threeFloats());
}

TEST(Npz, AnArrayOfManySteps) {
  std::vector<int32_t> numbers(300001);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::string large = npy("<i4", "(300001,)", bytesOf(numbers));
  EXPECT_TRUE(read(zip({{"x.npy", large, kDeflate}})) == bytesOf(numbers));
}

TEST(Npz, OneOfSeveralMustBeChosen) {
  std::string file =
      zip({{"labels.npy", npy("|O", "(1,)", "a pickle")}, {"b.npy", array()}});
  EXPECT_EQ(read(file, {"b"}), threeFloats());
  expectArchiveRefused(file, "several tensors ('labels', 'b')");
  expectArchiveRefused(file, "no tensor 'c'", {"c"});
  expectArchiveRefused(file, "pickled Python objects", {"labels"});
  expectArchiveRefused(zip({{"b.npy", array()}, {"b.npy", array()}}),
                       "more than one", {"b"});
  expectArchiveRefused(zip({}), "no tensors");
}

TEST(Npz, OnlyArraysCount) {
  EXPECT_EQ(read(zip({{"run/", ""},
                      {"run/x.npy", array()},
                      {"__MACOSX/run/._x.npy", "attributes"}})),
            threeFloats());
  expectArchiveRefused(zip({{"xl/workbook.xml", ""}}), "holds no .npy file");
  expectArchiveRefused(zip({{"dump/data.pkl", ""}, {"dump/data/0", ""}}),
                       "PyTorch");
  expectArchiveRefused(zip({{"x.npy", array(), /*method=*/12}}),
                       "other than deflate");
}

TEST(Npz, ChangedDataFailsItsChecksum) {
  // The array is longer than what is unpacked to find its header.
  std::string file =
      zip({{"x.npy", npy("|u1", "(200000,)", std::string(200000, 'a'))}});
  file[190000] = 'b';
  expectArchiveRefused(file, "bad CRC");
}

TEST(Npz, AnEncryptedEntryIsNamed) {
  std::string file = zip({{"x.npy", array()}});
  // The lowest bit of the flags, in the entry's header and in the directory.
  file[6] = file[file.find("PK\1\2") + 8] = 1;
  expectArchiveRefused(file, "'x.npy' is encrypted");
}

// No machine could allocate these claims, so a refusal shows that none was.
TEST(Npz, SizesThatLie) {
  constexpr uint64_t kPetabyte = uint64_t{1} << 50;
  std::string zeros(1 << 20, '\0');
  std::string huge = npy("|u1", "(1048576, 1073741824)", zeros);
  uint64_t claim = huge.size() - zeros.size() + kPetabyte;
  for (int method : {0, kDeflate})
    expectArchiveRefused(
        zip({{"x.npy", huge, method, /*zip64=*/true, claim}}),
        "wrong size (read 1048704, expected 1125899906842752)");
  expectArchiveRefused(zip({{"x.npy", huge, kDeflate}}),
                       "takes 1125899906842624 bytes, but 1048576 follow");
  expectArchiveRefused(
      zip({{"x.npy", array() + zeros, kDeflate, true, kPetabyte}}), "too long");
}

TEST(Npz, AnArrayThatOutgrowsMemoryIsRefusedFromItsHeader) {
  std::string file = zip(
      {{"x.npy", npy("|u1", "(1000000,)", std::string(1000000, 0)), kDeflate}});
  EXPECT_THAT(
      [&] {
        parseTensorFile(asBytes(file), "x", {.mostUnpackedBytes = 500000});
      },
      isRefused("unpack to 1000128 bytes, but there is memory for 500000"));
}
