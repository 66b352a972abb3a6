#include "Harness.h"

#include "topk/Support/Error.h"

#include <string_view>

namespace topk::test {

constexpr char kPrologue[] = R"(
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %lane = call i32 @llvm.nvvm.read.ptx.sreg.laneid()
  %rank = call i32 @llvm.nvvm.read.ptx.sreg.cluster.ctarank()
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %.size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %.before = mul i32 %block, %.size
  %id = add i32 %.before, %tid
  %first = icmp eq i32 %tid, 0
  %leader = icmp eq i32 %rank, 0
  %in = extractvalue %matrix %input, 0
  %out = extractvalue %matrix %output, 0
  %array = getelementptr i8, ptr addrspace(3) @topk_shared_0_4096, i32 0
  %slot = getelementptr i32, ptr addrspace(3) %array, i32 %tid
)";

constexpr char kStoreResult[] = R"(
  %.result = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %result, ptr addrspace(1) %.result
)";

constexpr char kEpilogue[] = R"(
  br label %exit
exit:
  ret void
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!3}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1,
                             emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "test.cpp", directory: "")
!2 = distinct !DISubprogram(name: "test", file: !1, unit: !0,
                            type: !DISubroutineType(types: !{}),
                            spFlags: DISPFlagDefinition)
!3 = !{i32 2, !"Debug Info Version", i32 3}
)";

static std::string attachLines(std::string text) {
  constexpr std::string_view kMark = "; line ";
  for (size_t at = 0; (at = text.find(kMark, at)) != std::string::npos;) {
    size_t end = text.find('\n', at);
    text.insert(end, ")");
    text.replace(at, kMark.size(), ", !dbg !DILocation(scope: !2, line: ");
  }
  return text;
}

Binary TestKernel::binary() const {
  bool hasResult = body.find("%result =") != std::string::npos;
  std::string code =
      "target triple = \"nvptx64-nvidia-cuda\"\n"
      "%matrix = type {ptr addrspace(1), i64, i64, i32, i32}\n"
      "@topk_shared_0_4096 = external addrspace(3) global [0 x i8], align "
      "16\n" +
      globals +
      "\ndefine ptx_kernel void @test(%matrix %input, %matrix %output" +
      parameters + ") !dbg !2 {" + kPrologue + attachLines(body + "\n") +
      (hasResult ? kStoreResult : "") + kEpilogue;
  return {.name = "test",
          .code = code,
          .threads = threads,
          .sharedBytes = sharedBytes,
          .cluster = clusterSize > 1 && !grid,
          .dependentLaunch = dependentLaunch,
          .grid = grid};
}

std::unique_ptr<Device> createDevice(bool check, uint64_t seed) {
  EmulatorOptions options = {.check = check, .seed = seed};
  options.limits.maxClusterSize = 16;
  return std::unique_ptr<Device>(topk_create_emulator(options));
}

MatrixArgument rowOf(Words &words, bool writable) {
  auto columns = static_cast<int32_t>(words.size());
  return {{words.data(), columns, 1, 1, columns}, sizeof(int32_t), writable};
}

void launch(Device &device, const TestKernel &kernel,
            const std::vector<Argument> &arguments) {
  device.load(kernel.binary())
      ->launch({kernel.rows, kernel.clusterSize, arguments});
}

Words runOn(Device &device, const TestKernel &kernel, Words input) {
  Words output(kernel.gridThreads(), -1);
  launch(device, kernel, {rowOf(input, false), rowOf(output, true)});
  return output;
}

Words run(const TestKernel &kernel, const Words &input) {
  Words output = runOn(*createDevice(true, 1), kernel, input);
  EXPECT_EQ(runOn(*createDevice(true, 2), kernel, input), output);
  EXPECT_EQ(runOn(*createDevice(false, 3), kernel, input), output);
  return output;
}

std::string errorOf(const std::function<void()> &action) {
  try {
    action();
  } catch (const Error &error) {
    return error.what();
  }
  return "";
}

void expectReport(const TestKernel &kernel,
                  const std::vector<std::string> &parts, const Words &input) {
  for (uint64_t seed = 0; seed < 8; ++seed) {
    std::string report =
        errorOf([&] { runOn(*createDevice(true, seed), kernel, input); });
    ASSERT_THAT(report, testing::HasSubstr("kernel 'test'")) << "seed " << seed;
    for (const std::string &part : parts)
      ASSERT_THAT(report, testing::HasSubstr(part)) << "seed " << seed;
  }
}

Words tabulate(int count, const std::function<int32_t(int)> &f) {
  Words words(count);
  for (int i = 0; i < count; ++i)
    words[i] = f(i);
  return words;
}

std::string when(const std::string &condition, const std::string &body) {
  static int labels = 0;
  std::string then = "then" + std::to_string(++labels);
  std::string after = "after" + std::to_string(labels);
  return "\nbr i1 " + condition + ", label %" + then + ", label %" + after +
         "\n" + then + ":\n" + body + "\nbr label %" + after + "\n" + after +
         ":\n";
}

std::string atLine(int line, const std::string &instruction) {
  return instruction.substr(0, instruction.find('\n')) + " ; line " +
         std::to_string(line) + "\n";
}

std::string mapToBlock(const std::string &name, const std::string &pointer,
                       const std::string &rank) {
  return "\n" + name +
         " = call ptr addrspace(7) @llvm.nvvm.mapa.shared.cluster("
         "ptr addrspace(3) " +
         pointer + ", i32 " + rank + ")\n";
}

std::string spinUntilFlipped(const std::string &word, const std::string &old,
                             const std::string &order) {
  static int spins = 0;
  std::string spin = "spin" + std::to_string(++spins), name = "%" + spin;
  return "br label " + name + "\n" + spin + ":\n" + name +
         ".now = load atomic i32, ptr addrspace(1) " + word +
         " syncscope(\"device\") " + order + ", align 4 ; line 9\n" + name +
         ".change = xor i32 " + name + ".now, " + old + "\n" + name +
         ".flipped = icmp slt i32 " + name + ".change, 0\nbr i1 " + name +
         ".flipped, label " + name + ".end, label " + name + "\n" + spin +
         ".end:\n";
}

} // namespace topk::test
