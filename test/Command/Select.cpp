// `topk select`, from a file through the compiler and the emulator to a file.

#include "CommandTest.h"

#include <limits>

using namespace topk::test;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

namespace {

class Select : public CommandTest {
protected:
  void expectIndices(const std::string &arguments, const std::string &shape,
                     const std::vector<int32_t> &indices) {
    EXPECT_EQ(succeed("select " + arguments + " --check -o i.npy").out, "");
    EXPECT_EQ(read("i.npy"), npy("<i4", shape, bytesOf(indices)));
  }
};

TEST_F(Select, PrintsATableAndSaysThatItEmulates) {
  Outcome outcome = succeed("select scores.npy -k 2");
  EXPECT_EQ(outcome.out, "  row       index  value\n"
                         "    0           1  9\n"
                         "    0           3  9\n"
                         "    1           1  nan\n"
                         "    1           5  8\n");
  EXPECT_THAT(outcome.err, HasSubstr("using the CPU ("));
}

TEST_F(Select, TheOrderingOptionsReachTheKernel) {
  expectIndices("scores.npy -k 3 --order index", "(2, 3)", {1, 3, 5, 0, 1, 5});
  expectIndices("scores.npy -k 3 --order value --ties high --nan low", "(2, 3)",
                {3, 1, 5, 5, 0, 3});
  expectIndices("scores.npy -k 2 --order value --smallest --arch sm_80",
                "(2, 2)", {0, 2, 2, 4});
}

TEST_F(Select, SavedResultsAreBestFirstByDefault) {
  // Short rows come out sorted in any order, so this takes long ones.
  std::string select = "select '" TOPK_EXAMPLES "/gpt2-logits.npy' -k 300 -o ";
  succeed(select + "default.npy");
  succeed(select + "value.npy --order value");
  succeed(select + "any.npy --order any");
  EXPECT_TRUE(read("default.npy") == read("value.npy"));
  EXPECT_FALSE(read("default.npy") == read("any.npy"));
}

TEST_F(Select, BoundsHaveTheShapeOfTheRowsOrAreAList) {
  write("cube.npy", npy("|u1", "(3, 2, 2)", std::string(12, 7)));
  auto withBounds = [&](const std::string &shape) {
    write("b.npy", npy("|i1", shape, bytesOf<int8_t>({0, 1, 1, 0, 2, 1})));
    return std::string("cube.npy -k 1 --starts b.npy");
  };
  for (const char *shape : {"(3, 2)", "(3, 2, 1)", "(6,)"})
    expectIndices(withBounds(shape), "(3, 2, 1)", {0, 1, 1, 0, -1, 1});
  for (std::string shape : {"(2, 3)", "(2, 3, 1)", "(1, 6)"}) {
    std::string problem =
        "the shape of the scores' rows, (3, 2), but has " + shape;
    expectFailure(2, "select " + withBounds(shape), problem);
    expectFailure(2, "select cube.npy -k 1 --lengths b.npy", problem);
  }

  write("cube.npy", npy("|u1", "(6, 2)", std::string(12, 7)));
  for (const char *shape : {"(6, 1)", "(1, 6)"})
    expectIndices(withBounds(shape), "(6, 1)", {0, 1, 1, 0, -1, 1});
  expectFailure(2, "select " + withBounds("(2, 3)"),
                "rows, (6,), but has (2, 3)");
}

TEST_F(Select, WindowsAndPaddingPastTheWidth) {
  write("starts.npy", npy("<i8", "(2,)", bytesOf<int64_t>({2, -1})));
  write("lengths.npy", npy("<i4", "(2,)", bytesOf<int32_t>({3, 2})));
  expectIndices("scores.npy -k 7 --starts starts.npy --lengths lengths.npy "
                "--order value --values v.npy",
                "(2, 7)", {3, 4, 2, -1, -1, -1, -1, 0, -1, -1, -1, -1, -1, -1});
  std::vector<float> values(14, -kInfinity);
  values[0] = 9;
  values[1] = 5;
  values[2] = 3;
  values[7] = 6;
  EXPECT_EQ(read("v.npy"), npy("<f4", "(2, 7)", bytesOf(values)));
}

TEST_F(Select, LeadingDimensionsAreKept) {
  write("cube.npy", npy("<f8", "(2, 1, 2)", bytesOf<double>({1, 2, 4, 3})));
  expectIndices("cube.npy -k 1", "(2, 1, 1)", {1, 0});
}

TEST_F(Select, Bfloat16FromSafetensors) {
  write(
      "x.safetensors",
      safetensors(R"({"x":{"dtype":"BF16","shape":[3],"data_offsets":[0,6]}})",
                  bytesOf<uint16_t>({0x3F80, 0x4040, 0xC000})));
  expectIndices("x.safetensors -k 1 --values v.npy", "(1,)", {1});
  EXPECT_EQ(read("v.npy"), npy("<V2", "(1,)", bytesOf<uint16_t>({0x4040})));
}

TEST_F(Select, IntegersKeepEveryBit) {
  constexpr int64_t kLarge = int64_t{1} << 60;
  write("x.npy", npy("<i8", "(2,)", bytesOf<int64_t>({kLarge, kLarge + 1})));
  EXPECT_THAT(succeed("select x.npy -k 3 --check --values v.npy").out,
              HasSubstr("1  1152921504606846977\n"));
  EXPECT_EQ(
      read("v.npy"),
      npy("<i8", "(3,)", bytesOf<int64_t>({kLarge + 1, kLarge, INT64_MIN})));
}

TEST_F(Select, NarrowAndUnsignedScoresArePrintedAsTheirValues) {
  auto expectValues = [&](const std::string &descr, const std::string &data,
                          const std::string &values,
                          const std::string &flags = "") {
    write("x.npy", npy(descr, "(3,)", data));
    std::string table =
        succeed("select x.npy -k 4 --check --values v.csv" + flags).out;
    EXPECT_EQ(read("v.csv"), values + "\n");
    EXPECT_THAT(table,
                HasSubstr(" 0  " + values.substr(0, values.find(',')) + "\n"));
  };
  expectValues("|u1", bytesOf<uint8_t>({200, 0, 5}), "200,5,0,0");
  expectValues("|i1", bytesOf<int8_t>({65, -3, 0}), "65,0,-3,-128");
  expectValues("<u2", bytesOf<uint16_t>({40000, 1, 2}), "40000,2,1,0");
  expectValues("<i2", bytesOf<int16_t>({-1, -300, -2}), "-1,-2,-300,-32768");
  expectValues("<u4", bytesOf<uint32_t>({UINT32_MAX, 1, 2}),
               "4294967295,2,1,0");
  expectValues("<u8", bytesOf<uint64_t>({UINT64_MAX, 1, 2}),
               "18446744073709551615,2,1,0");
  std::string bytes = bytesOf<uint8_t>({0x7C, 0xB8, 0x3C});
  expectValues("<f1", bytes, "inf,1,-0.5,-inf");
  expectValues("<V1", bytes, "384,1.5,-1,-448", " --dtype f8e4m3");
}

TEST_F(Select, EmptyArrays) {
  write("no-rows.npy", npy("<f4", "(0, 5)", ""));
  expectIndices("no-rows.npy -k 2", "(0, 2)", {});
  write("no-columns.npy", npy("<f4", "(1, 0)", ""));
  expectIndices("no-columns.npy -k 2", "(1, 2)", {-1, -1});
}

TEST_F(Select, Gpt2LogitsAreExactWithAndWithoutABuffer) {
  std::string select = "select '" TOPK_EXAMPLES "/gpt2-logits.npy' -k 50 "
                       "--order index --device emulator --check --trace ";
  Outcome roomy = succeed(select + "-o roomy.npy");
  EXPECT_THAT(roomy.err, HasSubstr("check passed"));
  EXPECT_THAT(roomy.out, ContainsRegex("one pass +[0-9]+ +0 +1\n"));

  Outcome cramped = succeed(select + "-o cramped.npy --capacity 0");
  EXPECT_THAT(cramped.out, Not(ContainsRegex(" 0 +[0-9]+\n")))
      << "every row must overflow";
  EXPECT_EQ(read("cramped.npy"), read("roomy.npy"));
}

} // namespace
