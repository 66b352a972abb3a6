// Instructions that one thread runs alone.

#include "Harness.h"

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>

using namespace topk;
using namespace topk::test;

static int32_t bitsOf(float value) { return std::bit_cast<int32_t>(value); }

/// Runs `body` on the words `%a`, `%b` and `%c`, which are also the floats
/// `%x`,
/// `%y` and `%z`. They come from memory, so that nothing is folded.
static TestKernel onOperands(const std::string &body) {
  return {.body = R"(
    %words = load <4 x i32>, ptr addrspace(1) %in
    %a = extractelement <4 x i32> %words, i32 0
    %b = extractelement <4 x i32> %words, i32 1
    %c = extractelement <4 x i32> %words, i32 2
    %x = bitcast i32 %a to float
    %y = bitcast i32 %b to float
    %z = bitcast i32 %c to float
  )" + body};
}

static uint32_t compute(const std::string &body, uint32_t a, uint32_t b = 0,
                        uint32_t c = 0) {
  return run(onOperands(body),
             {static_cast<int32_t>(a), static_cast<int32_t>(b),
              static_cast<int32_t>(c), 0})[0];
}

/// The same, for a body that defines the float `%f`.
static float computeFloat(const std::string &body, float x, float y = 0,
                          float z = 0) {
  return std::bit_cast<float>(
      compute(body + "\n%result = bitcast float %f to i32", bitsOf(x),
              bitsOf(y), bitsOf(z)));
}

TEST(Arithmetic, PermutesBytes) {
  std::string body =
      "%result = call i32 @llvm.nvvm.prmt(i32 %a, i32 %b, i32 %c)";
  EXPECT_EQ(compute(body, 0x33221100, 0xF7665544, 0xFFFF2750), 0x22F75500U);
  EXPECT_EQ(compute(body, 0x33221100, 0xF7665544, 0x19F7), 0x1100FFF7U);
}

TEST(Arithmetic, Saturates) {
  std::string body = "%f = call float @llvm.nvvm.saturate.f(float %x)";
  EXPECT_EQ(computeFloat(body, 0.25F), 0.25F);
  EXPECT_EQ(computeFloat(body, INFINITY), 1.0F);
  for (float low : {-3.0F, -0.0F, NAN})
    EXPECT_EQ(bitsOf(computeFloat(body, low)), 0);
}

TEST(Arithmetic, MultipliesHigh) {
  EXPECT_EQ(compute("%result = call i32 @llvm.nvvm.mulhi.ui(i32 %a, i32 %b)",
                    0xFFFFFFFF, 0x80000001),
            0x80000000U);
}

TEST(Arithmetic, RunsGenericIntrinsics) {
  EXPECT_EQ(compute("%result = call i32 @llvm.fshl(i32 %a, i32 %b, i32 %c)",
                    0x11223344, 0xAABBCCDD, 8),
            0x223344AAU);
  EXPECT_EQ(compute("%result = call i32 @llvm.fshr(i32 %a, i32 %b, i32 %c)",
                    0x11223344, 0xAABBCCDD, 8),
            0x44AABBCCU);
  EXPECT_EQ(compute("%result = call i32 @llvm.ctlz(i32 %a, i1 false)", 0), 32U);
  EXPECT_EQ(
      computeFloat("%f = call float @llvm.maxnum(float %x, float %y)", NAN, -2),
      -2);
  EXPECT_EQ(computeFloat("%f = frem float %x, %y", 7.5F, 2), 1.5F);
}

TEST(Arithmetic, FusesOnlyWhenAsked) {
  // The product is 1 + 2^-11 + 2^-24, whose last term a rounding loses.
  float x = 1 + 0x1p-12F;
  float z = -(1 + 0x1p-11F);
  EXPECT_EQ(computeFloat("%m = fmul contract float %x, %y\n"
                         "%f = fadd contract float %m, %z",
                         x, x, z),
            0);
  EXPECT_EQ(computeFloat(
                "%f = call float @llvm.fmuladd(float %x, float %y, float %z)",
                x, x, z),
            0);
  EXPECT_EQ(
      computeFloat("%f = call float @llvm.fma(float %x, float %y, float %z)", x,
                   x, z),
      0x1p-24F);
}

TEST(Arithmetic, KeepsApartFromTheCallersRoundingMode) {
  std::fesetround(FE_UPWARD);
  float sum = computeFloat("%f = fadd float %x, %y", 1, 0x1p-30F);
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(sum, 1);
}

TEST(Arithmetic, Divides128BitIntegers) {
  EXPECT_EQ(compute(R"(
    %wide = zext i32 %a to i128
    %high = shl i128 %wide, 90
    %by = zext i32 %b to i128
    %quotient = udiv i128 %high, %by
    %top = lshr i128 %quotient, 88
    %result = trunc i128 %top to i32)",
                    1000, 7),
            571U);
}

TEST(Arithmetic, ConvertsAndComparesHalves) {
  EXPECT_EQ(computeFloat("%h = fptrunc float %x to half\n"
                         "%f = fpext half %h to float",
                         2051),
            2052);
  EXPECT_EQ(computeFloat("%d = fpext float %x to double\n"
                         "%h = fptrunc double %d to half\n"
                         "%f = fpext half %h to float",
                         2049),
            2048);
  // {1, NaN} > {-1, 0}
  EXPECT_EQ(compute(R"(
    %left = bitcast i32 %a to <2 x half>
    %right = bitcast i32 %b to <2 x half>
    %greater = fcmp ogt <2 x half> %left, %right
    %masks = sext <2 x i1> %greater to <2 x i16>
    %result = bitcast <2 x i16> %masks to i32)",
                    0x7E003C00, 0x0000BC00),
            0xFFFFU);
}

TEST(Arithmetic, ExactlyOneExchangeWins) {
  Words won =
      runOn(*createDevice(), {.body = "store i32 -1, ptr addrspace(3) %slot\n" +
                                      kBlockBarrier + R"(
    %pair = cmpxchg ptr addrspace(3) %array, i32 -1, i32 %tid monotonic monotonic
    %won = extractvalue {i32, i1} %pair, 1
    %result = zext i1 %won to i32)"});
  EXPECT_EQ(std::ranges::count(won, 1), 1);
}

TEST(Arithmetic, ReportsWhatWouldKillTheHost) {
  expectReport(onOperands("%result = urem i32 %a, %b ; line 4"),
               {"test.cpp:4", "division by zero"}, {1, 0, 0, 0});
  expectReport(onOperands("%result = sdiv i32 %a, %b"), {"overflows"},
               {INT32_MIN, -1, 0, 0});
  expectReport({.body = "call void @llvm.trap() ; line 4"},
               {"test.cpp:4", "trapped"});
  expectReport({.body = when("%first", "unreachable\ndead:")},
               {"thread 0", "unreachable"});
}
