// `topk explain`: the plan, and each stage of a compilation.

#include "CommandTest.h"

using namespace topk::test;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

namespace {

class Explain : public CommandTest {
protected:
  std::string explain(const std::string &options) {
    return succeed("explain --rows 8 --cols 248320 -k 16 " + options).out;
  }
};

TEST_F(Explain, ThePlanFollowsTheArchitecture) {
  EXPECT_THAT(explain("--dtype bf16"),
              AllOf(HasSubstr("8 x 248320 bf16"), HasSubstr("sm_90"),
                    HasSubstr("as a cluster"), HasSubstr("of 232448 bytes")));
  EXPECT_THAT(explain("--arch sm_89"),
              AllOf(Not(HasSubstr("cluster")), HasSubstr("of 101376 bytes")));
}

TEST_F(Explain, TellsHowOftenTheRowIsRead) {
  EXPECT_THAT(explain(""), AllOf(HasSubstr("reads of the row of \"scores\""),
                                 HasSubstr(": 1 on the likely path"),
                                 HasSubstr("if a set overflows its buffer")));
  EXPECT_THAT(explain("--mask"),
              AllOf(HasSubstr(": 2 on the likely path"),
                    HasSubstr("read 2 is for the store; it needs the result")));
  // Its `first` searches the row itself, and not the buffer.
  EXPECT_THAT(explain("'" TOPK_TEST_INPUTS "/list_high.mlir'"),
              HasSubstr(": 2 on the likely path (1 of only a part)"));
}

TEST_F(Explain, EmitPrintsOneStageAlone) {
  for (auto [stage, mark] :
       {std::pair{"topk", "topk.best"}, std::pair{"simt", "simt."},
        std::pair{"nvvm", "nvvm."}, std::pair{"llvm", "@llvm.nvvm."},
        std::pair{"ptx", ".target sm_90"}})
    EXPECT_THAT(explain(std::string("--emit ") + stage),
                AllOf(HasSubstr(mark), Not(HasSubstr("blocks per row"))));
}

TEST_F(Explain, AProgramIsShownWithItsParameters) {
  std::string program = "'" TOPK_TEST_INPUTS "/list_high.mlir'";
  EXPECT_THAT(explain(program),
              AllOf(HasSubstr("bar             scalar of f32"),
                    HasSubstr("columns         output of i32, rows x k"),
                    HasSubstr("as a cluster")));
  EXPECT_THAT(explain(program + " --emit ptx"),
              HasSubstr(".entry topk_program_list_high"));
}

TEST_F(Explain, ADependentLaunchLoadsNothingEarly) {
  std::string ptx = explain("--windows --values --reports --emit ptx");
  size_t wait = ptx.find("griddepcontrol.wait");
  ASSERT_NE(wait, std::string::npos);
  EXPECT_GT(ptx.find("ld.global"), wait);
  EXPECT_EQ(ptx.find("ld.global.nc"), std::string::npos);
}

} // namespace
