// Accesses outside matrices, arrays and tables, and misaligned ones.

#include "Harness.h"

#include <set>

using namespace topk;
using namespace topk::test;
using testing::HasSubstr;

/// Returns IR in which thread 0 makes an access, at line 5, through `%p`.
static std::string accessAt(const std::string &base, int offset,
                            const std::string &access) {
  return when("%first", "%p = getelementptr i8, " + base + ", i32 " +
                            std::to_string(offset) + "\n" + access +
                            " ; line 5");
}

TEST(Bounds, AMatrixIsExactlyItsElements) {
  auto device = createDevice();
  for (int words : {1, 2}) {
    auto kernel = device->load(TestKernel{
        .body = "%p = getelementptr i32, ptr addrspace(1) %in, i32 %at\n"
                "load <" +
                std::to_string(words) + " x i32>, ptr addrspace(1) %p, align 4",
        .parameters = ", i32 %at"}
                                   .binary());
    Words memory(128);
    // Dense, padded, transposed, interleaved, broadcast and reversed.
    for (auto [rowStride, columnStride] : {std::pair(4, 1),
                                           {6, 1},
                                           {1, 3},
                                           {1, 5},
                                           {9, 2},
                                           {3, 2},
                                           {5, 3},
                                           {2, 1},
                                           {0, 2},
                                           {2, 0},
                                           {0, 0},
                                           {-6, 1},
                                           {7, -2}}) {
      std::set<int> elements;
      for (int i = 0; i < 12; ++i)
        elements.insert(i / 4 * rowStride + i % 4 * columnStride);
      MatrixArgument matrix = {{&memory[64], rowStride, columnStride, 3, 4}, 4};
      for (int at = -16; at < 30; ++at) {
        std::array<Argument, 3> arguments = {matrix, MatrixArgument{}, at};
        std::string report =
            errorOf([&] { kernel->launch({1, 1, arguments}); });
        SCOPED_TRACE(testing::Message() << words << " at " << at << ", strides "
                                        << rowStride << ", " << columnStride);
        if (elements.contains(at) && elements.contains(at + words - 1))
          EXPECT_EQ(report, "");
        else
          EXPECT_THAT(report, HasSubstr("out of bounds"));
      }
    }
  }
}

TEST(Bounds, NamesTheThreadAndTheMatrix) {
  expectReport({.body = R"(
    %p = getelementptr i32, ptr addrspace(1) %in, i32 %id
    load i32, ptr addrspace(1) %p ; line 12)",
                .rows = 3},
               {"kernel 'test', block 2, thread 31 at test.cpp:12: out of "
                "bounds: 4-byte read at byte 380 of argument 0",
                "1 x 95 elements"},
               Words(95));
}

TEST(Bounds, AnEmptyMatrixHasNoElements) {
  expectReport({.body = "load i32, ptr addrspace(1) %in"}, {"out of bounds"});
}

TEST(Bounds, OneMatrixDoesNotReachIntoTheNext) {
  Words memory(8);
  TestKernel kernel = {.body = accessAt("ptr addrspace(1) %in", 16,
                                        "load i32, ptr addrspace(1) %p")};
  EXPECT_THAT(errorOf([&] {
                launch(*createDevice(), kernel,
                       {MatrixArgument{{memory.data(), 4, 1, 1, 4}, 4},
                        MatrixArgument{{&memory[4], 4, 1, 1, 4}, 4}});
              }),
              HasSubstr("out of bounds"));
}

TEST(Bounds, AnAddressOfUnknownOriginMayBeInAnyMatrix) {
  std::string choose = "%base = select i1 %leader, ptr addrspace(1) %in, "
                       "ptr addrspace(1) %out\n";
  std::string load = "load i32, ptr addrspace(1) %p";
  EXPECT_EQ(
      run({.body = choose + "%result = load i32, ptr addrspace(1) %base"}, {9}),
      Words(32, 9));
  expectReport({.body = choose + accessAt("ptr addrspace(1) %base", -4, load)},
               {"out of bounds", "in no matrix"}, {9});
}

TEST(Bounds, ReportsAWriteToAnInput) {
  for (const char *write :
       {"store i32 0, ptr addrspace(1) %p",
        "atomicrmw or ptr addrspace(1) %p, i32 0 monotonic"})
    expectReport({.body = accessAt("ptr addrspace(1) %in", 0, write)},
                 {"test.cpp:5", "not writable"}, {1});
}

TEST(Bounds, ReportsMisalignment) {
  expectReport({.body = accessAt("ptr addrspace(1) %in", 8,
                                 "load <4 x i32>, ptr addrspace(1) %p")},
               {"test.cpp:5", "misaligned", "aligned to 16 bytes"}, Words(8));
  expectReport({.body = accessAt("ptr addrspace(3) %array", 2,
                                 "store i32 0, ptr addrspace(3) %p")},
               {"test.cpp:5", "misaligned"});
}

TEST(Bounds, ASharedArrayIsWhatItsNameSays) {
  auto storeAt = [](int offset) {
    return TestKernel{
        .body = when("%first",
                     "store i32 0, ptr addrspace(3) getelementptr (i8, ptr "
                     "addrspace(3) @topk_shared_64_16, i32 " +
                         std::to_string(offset) + ") ; line 5"),
        .globals = "@topk_shared_64_16 = external addrspace(3) global i8"};
  };
  for (int offset : {64, 76})
    EXPECT_EQ(errorOf([&] { run(storeAt(offset)); }), "");
  for (int offset : {60, 80, -4})
    expectReport(storeAt(offset),
                 {"test.cpp:5", "out of bounds", "its array is bytes [64, 80)",
                  "byte " + std::to_string(offset) + " of"});
}

TEST(Bounds, AnArrayKeepsItsBoundsInAnotherBlockAndAsAGenericPointer) {
  expectReport({.body = kClusterBarrier + mapToBlock("%far", "%array", "1") +
                        accessAt("ptr addrspace(7) %far", 4096,
                                 "store i32 0, ptr addrspace(7) %p"),
                .clusterSize = 2,
                .sharedBytes = 8192},
               {"its array is bytes [0, 4096)", "byte 4096", "of block 1"});
  expectReport({.body = "%any = addrspacecast ptr addrspace(3) %array to ptr" +
                        accessAt("ptr %any", -4, "store i32 0, ptr %p")},
               {"its array is bytes [0, 4096)", "byte -4"});
}

TEST(Bounds, AnAddressOfUnknownOriginMustBeInSharedMemory) {
  auto storeAt = [](int offset) {
    return TestKernel{
        .body = "%base = select i1 %first, ptr addrspace(3) %array, "
                "ptr addrspace(3) @topk_shared_4096_16" +
                accessAt("ptr addrspace(3) %base", offset,
                         "store i32 0, ptr addrspace(3) %p"),
        .globals = "@topk_shared_4096_16 = external addrspace(3) global i8",
        .sharedBytes = 4112};
  };
  EXPECT_EQ(errorOf([&] { run(storeAt(4108)); }), "");
  expectReport(storeAt(4112), {"shared memory is bytes [0, 4112)"});
}

TEST(Bounds, ChecksFillsAndCopies) {
  auto fill = [](const std::string &bytes) {
    return when("%first", "call void @llvm.memset(ptr addrspace(3) %array, "
                          "i8 1, i64 " +
                              bytes + ", i1 false)");
  };
  EXPECT_EQ(run({.body = fill("4096") + kBlockBarrier +
                         "%result = load i32, ptr addrspace(3) %slot"}),
            Words(32, 0x01010101));
  expectReport({.body = fill("4097")}, {"out of bounds", "4097-byte write"});
  expectReport({.body = "call void @llvm.memcpy(ptr addrspace(3) %slot, "
                        "ptr addrspace(1) %in, i64 4, i1 false)"},
               {"out of bounds", "4-byte read"});
}

TEST(Bounds, ChecksConstantTables) {
  for (std::string space : {"addrspace(1)", "addrspace(4)"}) {
    auto lookUp = [&](const std::string &size) {
      return TestKernel{.body = "%i = urem i32 %tid, " + size +
                                "\n%p = getelementptr i32, ptr " + space +
                                " @table, i32 %i\n%result = load i32, ptr " +
                                space + " %p",
                        .globals = "@table = internal " + space +
                                   " constant [3 x i32] [i32 2, i32 3, i32 4]"};
    };
    EXPECT_EQ(run(lookUp("3")), tabulate(32, [](int t) { return 2 + t % 3; }));
    expectReport(lookUp("4"), {"out of bounds", "byte 12 of a table"});
  }
}

TEST(Bounds, ChecksLocalArrays) {
  // Far larger than a stack would be, unless it is sized for the kernel.
  auto useLocal = [](const std::string &index) {
    return TestKernel{.body = "%local = alloca [100000 x i32]\n"
                              "call void @llvm.memset(ptr %local, i8 0, "
                              "i64 400000, i1 false)\n"
                              "%p = getelementptr i32, ptr %local, i32 " +
                              index + "\nstore i32 %tid, ptr %p\n" +
                              kBlockBarrier + "%result = load i32, ptr %p"};
  };
  EXPECT_EQ(run(useLocal("99999")), tabulate(32, [](int t) { return t; }));
  expectReport(useLocal("100000"), {"out of bounds", "of 400000 bytes"});
}
