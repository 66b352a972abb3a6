// The .npy and safetensors readers, on files that are right and that are not.

#include "Files.h"
#include "Formats/TensorFile.h"
#include "Formats/TypeNames.h"
#include "Support/Errors.h"
#include "topk/Support/Spelling.h"

#include <algorithm>

using namespace topk;
using namespace topk::formats;
using namespace topk::test;
using testing::ElementsAre;

static Tensor parse(const std::string &file, const ReadOptions &options = {},
                    std::string_view name = "scores") {
  return parseTensorFile(std::as_bytes(std::span(file)), name, options);
}

static std::string sixFloats() { return bytesOf<float>({1, 2, 3, 4, 5, 6}); }

static void expectSixFloats(const std::string &file, int32_t rows,
                            const ReadOptions &options = {}) {
  Scores scores = toScores(parse(file, options));
  EXPECT_EQ(scores.type, ElementType::F32);
  EXPECT_EQ(scores.rows, rows);
  EXPECT_EQ(scores.columns, 6 / rows);
  EXPECT_EQ(asText(scores.data), sixFloats());
}

static void expectRefused(const std::string &file, const std::string &text,
                          const ReadOptions &options = {}) {
  EXPECT_THAT([&] { toScores(parse(file, options)); }, isRefused(text));
}

static std::string record(const std::string &name, const std::string &dtype,
                          const std::string &shape,
                          const std::string &offsets) {
  return '"' + name + R"(":{"dtype":")" + dtype + R"(","shape":)" + shape +
         R"(,"data_offsets":)" + offsets + "}";
}

static std::string oneTensor(const std::string &dtype, const std::string &shape,
                             const std::string &offsets = "[0,24]") {
  return safetensors("{" + record("x", dtype, shape, offsets) + "}",
                     sixFloats());
}

TEST(Npy, EveryVersion) {
  for (int version : {1, 2, 3})
    expectSixFloats(
        rawNpy("{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }\n",
               sixFloats(), version),
        2);
  expectRefused(rawNpy("{}", "", 4), "version 4.0 is not supported");
}

TEST(Npy, HeadersFromOtherWriters) {
  for (const char *header :
       {R"({"shape":(2,3),"descr":"<f4","fortran_order":False})",
        "{'descr': '<f4', 'fortran_order': False, 'shape': (2L, 3L), }  \n",
        "{ 'descr' : '=f4' , 'fortran_order' : False , 'shape' : ( 2 , 3 , ) "
        "}"})
    expectSixFloats(rawNpy(header, sixFloats()), 2);
}

TEST(Npy, OneDimensionIsARowAndLeadingOnesAreRows) {
  expectSixFloats(npy("<f4", "(6,)", sixFloats()), 1);
  expectSixFloats(npy("<f4", "(3, 1, 2)", sixFloats()), 3);
}

TEST(Npy, BigEndian) {
  std::string data = bytesOf<float>({6, 5, 4, 3, 2, 1});
  std::ranges::reverse(data);
  expectSixFloats(npy(">f4", "(2, 3)", data), 2);
}

TEST(Npy, FortranOrder) {
  expectSixFloats(
      npy("<f4", "(2, 3)", bytesOf<float>({1, 4, 2, 5, 3, 6}), true), 2);
  std::string cube =
      npy("|i1", "(2, 2, 3)",
          bytesOf<int8_t>({0, 6, 3, 9, 1, 7, 4, 10, 2, 8, 5, 11}), true);
  EXPECT_THAT(toIntegers(parse(cube)),
              ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11));
}

TEST(Npy, ScoreTypes) {
  auto typeOf = [](const std::string &descr, const std::string &shape) {
    return toScores(parse(npy(descr, shape, sixFloats()))).type;
  };
  EXPECT_EQ(typeOf("<f2", "(12,)"), ElementType::F16);
  EXPECT_EQ(typeOf("<V2", "(12,)"), ElementType::BF16);
  EXPECT_EQ(typeOf("<f8", "(3,)"), ElementType::F64);
  EXPECT_EQ(typeOf("<i4", "(6,)"), ElementType::I32);
  EXPECT_EQ(typeOf(">i8", "(3,)"), ElementType::I64);
  EXPECT_EQ(typeOf("|i1", "(24,)"), ElementType::I8);
  EXPECT_EQ(typeOf("<i2", "(12,)"), ElementType::I16);
  EXPECT_EQ(typeOf("|u1", "(24,)"), ElementType::U8);
  EXPECT_EQ(typeOf("<u2", "(12,)"), ElementType::U16);
  EXPECT_EQ(typeOf("<u4", "(6,)"), ElementType::U32);
  EXPECT_EQ(typeOf("<u8", "(3,)"), ElementType::U64);
  EXPECT_EQ(typeOf("<f1", "(24,)"), ElementType::F8E5M2);
  expectRefused(npy("|b1", "(24,)", sixFloats()), "it is bool; save");
  expectRefused(npy("<c16", "(3,)", sixFloats()), "have no order");
  expectRefused(npy("<f16", "(3,)", sixFloats()), "up to 64 bits");
  expectRefused(npy("<c8", "(3,)", sixFloats()), "'<c8' is not supported");
  expectRefused(npy("|V2", "(12,)", sixFloats()), "no known type");
  expectRefused(npy("|O", "(3,)", sixFloats()), "pickled");
  expectRefused(rawNpy("{'descr': [('a', '<f4')]}", ""), "structured");
}

TEST(Npy, RawBytesNeedAType) {
  std::string bytes = npy("<V1", "(24,)", sixFloats());
  expectRefused(bytes, "add --dtype f8e4m3");
  expectRefused(bytes, "one byte of no known type",
                {.type = ElementType::BF16});
  for (ElementType type : {ElementType::F8E4M3, ElementType::F8E5M2})
    EXPECT_EQ(parse(bytes, {.type = type}).type, type);
  EXPECT_EQ(
      parse(npy("|V2", "(12,)", sixFloats()), {.type = ElementType::BF16}).type,
      ElementType::BF16);
  expectRefused(npy("<f2", "(12,)", sixFloats()),
                "it holds float16, but --dtype says bfloat16",
                {.type = ElementType::BF16});
}

TEST(Npy, Integers) {
  auto read = [](const std::string &descr, const std::string &data) {
    return toIntegers(parse(npy(descr, "(2,)", data)));
  };
  EXPECT_THAT(read("<i2", bytesOf<int16_t>({-2, 300})), ElementsAre(-2, 300));
  EXPECT_THAT(read("|u1", "\xFF\x01"), ElementsAre(255, 1));
  EXPECT_THAT(read(">i2", "\xFF\xFE\x01\x02"), ElementsAre(-2, 258));
  EXPECT_THAT([&] { read("<u8", std::string(16, '\xFF')); },
              isRefused("does not fit int64"));
  EXPECT_THAT([&] { read("<f4", std::string(8, 0)); },
              isRefused("must hold integers, not float32"));
}

TEST(Npy, EmptyArraysAreValid) {
  EXPECT_EQ(toScores(parse(npy("<f4", "(0, 5)", ""))).columns, 5);
  EXPECT_EQ(toScores(parse(npy("<f4", "(5, 0)", "", true))).rows, 5);
}

TEST(Npy, ShapesThatLie) {
  auto expectShapeRefused = [](const std::string &shape, const char *text) {
    expectRefused(npy("<f4", shape, sixFloats()), text);
  };
  expectShapeRefused("(7,)", "takes 28 bytes, but 24 follow");
  expectShapeRefused("(5,)", "too long");
  expectShapeRefused("(-2, -3)", "a dimension of the shape");
  expectShapeRefused("(99999999999999999999,)", "a dimension of the shape");
  // In 64 bits, the size of this one wraps around to that of the data.
  expectShapeRefused("(4611686018427387910,)", "too large for any file");
  expectRefused(npy("<f4", "(4294967296, 0)", ""), "more than 2^31 - 1");
  expectRefused(npy("<f4", "()", "four"), "one scalar");
}

TEST(Npy, MalformedHeaders) {
  expectRefused(rawNpy("", ""), "malformed");
  expectRefused(rawNpy("{'descr': '<f4", ""), "malformed");
  expectRefused(rawNpy("{'fortran_order': 1}", ""), "True or False");
  expectRefused(rawNpy("{'descr': '<f4'}", ""), "lacks");
  expectRefused(rawNpy("{'shape': (), 'shape': ()}", ""), "repeated key");
}

TEST(Safetensors, MetadataAndPaddingAreIgnored) {
  expectSixFloats(safetensors(R"({"__metadata__":{"format":"pt"},)" +
                                  record("x", "F32", "[2,3]", "[0,24]") + "}  ",
                              sixFloats()),
                  2);
}

TEST(Safetensors, ScoreTypes) {
  EXPECT_EQ(toScores(parse(oneTensor("BF16", "[12]"))).type, ElementType::BF16);
  EXPECT_EQ(toScores(parse(oneTensor("F16", "[12]"))).type, ElementType::F16);
  EXPECT_EQ(toScores(parse(oneTensor("F64", "[3]"))).type, ElementType::F64);
  EXPECT_EQ(parse(oneTensor("F8_E4M3", "[24]")).type, ElementType::F8E4M3);
  EXPECT_EQ(parse(oneTensor("F8_E5M2", "[24]")).type, ElementType::F8E5M2);
  EXPECT_EQ(parse(oneTensor("I16", "[12]")).type, ElementType::I16);
  EXPECT_EQ(parse(oneTensor("U64", "[3]")).type, ElementType::U64);
  expectRefused(oneTensor("F8_E8M0", "[24]"), "'F8_E8M0' is not supported");
  expectRefused(oneTensor("BOOL", "[24]"), "as uint8");
}

TEST(Safetensors, OneOfSeveralMustBeChosen) {
  std::string file =
      safetensors("{" + record("a", "BOOL", "[3]", "[0,3]") + "," +
                      record("b", "F32", "[6]", "[3,27]") + "}",
                  "abc" + sixFloats());
  expectSixFloats(file, 1, {"b"});
  expectRefused(file, "several tensors ('a', 'b')");
  expectRefused(file, "no tensor 'c'", {"c"});
  expectRefused(safetensors("{}", ""), "no tensors");
}

TEST(Safetensors, HeadersThatLie) {
  expectRefused(oneTensor("F32", "[7]"), "takes 28 bytes");
  expectRefused(oneTensor("F32", "[7]", "[0,28]"), "truncated");
  expectRefused(oneTensor("F32", "[5]", "[0,20]"), "too long");
  expectRefused(oneTensor("F32", "[5]", "[4,24]"), "gap");
  expectRefused(oneTensor("F32", "[6]", "[24,0]"), "data_offsets");
  expectRefused(oneTensor("F32", "[-6]"), "no valid shape");
  expectRefused(oneTensor("F32", "[4611686018427387910]"), "too large");
  expectRefused(safetensors(R"({"x":3})", ""), "no valid dtype");
  expectRefused(safetensors(R"({"x":)", ""), "not a valid JSON object");
}

TEST(Safetensors, DeepNestingIsRefused) {
  expectRefused(safetensors(R"({"x":)" + std::string(200000, '[') +
                                std::string(200000, ']') + "}",
                            ""),
                "no valid dtype");
}

TEST(Files, OtherFormatsAreNamed) {
  expectRefused("", "the file is empty");
  expectRefused("PK\x03\x04....", "zip archive");
  expectRefused("version https://git-lfs.github.com/spec/v1", "Git LFS");
  expectRefused("1.5,2.5\n",
                "it is text, not a .npy, .npz or .safetensors file");
  expectRefused(std::string("\xFF\xFE"
                            "1\0,\0",
                            6),
                "numpy.loadtxt");
  expectRefused(sixFloats(), "it is not a .npy, .npz or .safetensors file");
  expectRefused("\x1F\x8B\x08....", "gzip -dc FILE | topk select -");
  expectRefused("\x89HDF\r\n", "HDF5");
  expectRefused("\x80\x04\x95....", "it is a Python pickle");
}

TEST(Files, TheNameOfATorchFileStaysText) {
  std::string legacy =
      "\x80\x02\x8A\x0A\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19.";
  EXPECT_THAT([&] { parse(legacy, {}, "it's $(x).pt"); },
              isRefused(R"(' 'it'\''s $(x).pt')"));
}

TEST(Files, EveryElementTypeHasNames) {
  for (auto [word, type] : kElementTypes)
    EXPECT_EQ(std::ranges::count(kTypeNames, type, &TypeNames::type), 1)
        << word;
}

TEST(Files, EveryTruncationIsCalledOne) {
  for (const auto &[name, file] :
       {std::pair{"x.npy", npy("<f4", "(2, 3)", sixFloats())},
        std::pair{"x.npz", zip({{"x.npy", npy("<f4", "(6,)", sixFloats())}})},
        std::pair{"x.safetensors", oneTensor("F32", "[2,3]")}})
    for (size_t size = 1; size < file.size(); ++size)
      ASSERT_THAT([&] { parse(file.substr(0, size), {}, name); },
                  isRefused("truncated"))
          << name << " cut to " << size;
}

TEST(Files, AnyChangedByteGivesAConsistentTensorOrAnError) {
  for (const std::string &original :
       {npy("<f4", "(2, 3)", sixFloats()), oneTensor("F32", "[2,3]")}) {
    for (size_t change = 0; change < original.size() * 256; ++change) {
      std::string file = original;
      file[change / 256] = static_cast<char>(change % 256);
      try {
        Scores scores = toScores(parse(file));
        ASSERT_EQ(std::ssize(scores.data), int64_t{scores.rows} *
                                               scores.columns *
                                               byteSize(scores.type));
      } catch (const Error &error) {
        ASSERT_EQ(error.kind(), ErrorKind::BadInput);
      }
    }
  }
}
