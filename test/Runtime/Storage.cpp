// The disk cache and bundles, on the mock driver.

#include "Bundle.h"
#include "CompilerProcess.h"
#include "DiskCache.h"
#include "MockTest.h"
#include "Support/Errors.h"

#include <zlib.h>

#include <fstream>
#include <sstream>
#include <sys/stat.h>

using namespace topk;
using namespace topk::test;
using testing::ElementsAre;
using testing::HasSubstr;
namespace fs = std::filesystem;

static std::string readFile(const fs::path &path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

/// More than any memory. A file that is resized to it takes no space.
constexpr uintmax_t kHugeBytes = uintmax_t{1} << 40;

namespace {

//===----------------------------------------------------------------------===//
// The disk cache
//===----------------------------------------------------------------------===//

class Cache : public MockTest {
protected:
  /// Selects in a new runtime, and returns its compiles, hits and errors.
  std::array<uint64_t, 3> select(int64_t bytes = 0) {
    Runtime runtime =
        makeRuntime({.cache_dir = folder.c_str(), .cache_bytes = bytes});
    Selection(runtime).launch(argsFor());
    code = thread.launched->code;
    topk_counters counters = runtime.counters();
    return {counters.compiles, counters.cache_hits, counters.cache_errors};
  }

  fs::path entry() const { return *fs::directory_iterator(folder); }

  TemporaryFolder root;
  std::string folder = root.path + "/not/yet/there";
  std::string code;
};

TEST_F(Cache, AnEntryServesOneCompilerTargetAndFormat) {
  EXPECT_THAT(select(), ElementsAre(1, 0, 0));
  std::string compiled = code;
  EXPECT_THAT(select(), ElementsAre(0, 1, 0));
  EXPECT_TRUE(code == compiled);
  EXPECT_THAT(readBundleFile(entry()).origin, HasSubstr(compilerBuild()));

  Runtime emulator =
      makeRuntime({.device = "emulator", .cache_dir = folder.c_str()});
  Selection(emulator).prepare({0, 2, 2, 100, 100, 8, 8});
  EXPECT_EQ(emulator.counters().cache_hits + emulator.counters().cache_errors,
            0U);
  mock.version = 12040;
  EXPECT_THAT(select(), ElementsAre(1, 0, 0));
  mock.limits.target.sm = 100;
  EXPECT_THAT(select(), ElementsAre(1, 0, 0));
}

TEST_F(Cache, ABadEntryIsRebuilt) {
  select();
  fs::path path = entry();
  std::string whole = readFile(path);
  Bundle another = decodeBundle(whole, "the entry");
  another.origin += " with other options";
  for (const std::string &bytes :
       {whole.substr(0, whole.size() / 2), encodeBundle(another)}) {
    std::ofstream(path, std::ios::binary) << bytes;
    EXPECT_THAT(select(), ElementsAre(1, 0, 1));
    EXPECT_TRUE(readFile(path) == whole);
  }
  fs::resize_file(path, kHugeBytes);
  EXPECT_THAT(select(), ElementsAre(1, 0, 1));
  fs::remove(path);
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  EXPECT_THAT(select(), ElementsAre(1, 0, 1));
  EXPECT_THAT(select(), ElementsAre(0, 1, 0));
}

TEST_F(Cache, AnEntryThatOthersCouldHaveWrittenIsNotRun) {
  using enum fs::perms;
  mode_t before = umask(0);
  select();
  umask(before);
  fs::path path = entry();
  EXPECT_EQ(fs::status(path).permissions() & (group_write | others_write),
            none);

  Bundle forged = readBundleFile(path);
  forged.kernels[0].binary.code = "forged";
  auto runsForgery = [&](const std::function<void()> &expose) {
    std::ofstream(path, std::ios::binary) << encodeBundle(forged);
    expose();
    select();
    return code == "forged";
  };
  ASSERT_TRUE(runsForgery([] {})) << "our own entry should be trusted";
  for (fs::perms writer : {group_write, others_write})
    EXPECT_FALSE(runsForgery(
        [&] { fs::permissions(path, writer, fs::perm_options::add); }));
  EXPECT_FALSE(runsForgery([&] {
    fs::rename(path, root.path + "/download");
    fs::create_symlink(root.path + "/download", path);
  }));
  EXPECT_THAT(select(), ElementsAre(0, 1, 0));
}

TEST_F(Cache, UsersShareAFolderButOnlyRootsEntries) {
  if (geteuid() != 0)
    GTEST_SKIP() << "only root can act as other users";
  constexpr uid_t kOne = 60001, kOther = 60002;
  BundledKernel kernel{{.code = "code", .threads = 32}};
  DiskCache cache({root.path, 1 << 20});
  fs::permissions(root.path, fs::perms::all);
  auto as = [](uid_t user, const auto &action) {
    EXPECT_EQ(seteuid(user), 0);
    bool succeeded = static_cast<bool>(action());
    EXPECT_EQ(seteuid(0), 0);
    return succeeded;
  };
  auto store = [&] { return cache.store("a", kernel); };
  auto find = [&] { return cache.find("a"); };
  ASSERT_TRUE(as(kOne, store));
  EXPECT_TRUE(as(kOne, find));
  EXPECT_FALSE(as(kOther, find) || as(0, find));

  fs::remove(*fs::directory_iterator(root.path));
  ASSERT_TRUE(store());
  EXPECT_TRUE(as(kOther, find));
  ASSERT_EQ(chown(fs::directory_iterator(root.path)->path().c_str(), kOne, 0),
            0);
  EXPECT_THAT(find, failsWith(ErrorKind::BadBundle, "open to other users"));
}

TEST_F(Cache, AnUnwritableFolderCostsOnlyACompilation) {
  // Permissions would not stop root.
  std::ofstream(root.path + "/not") << "a folder";
  EXPECT_THAT(select(), ElementsAre(1, 0, 1));
  EXPECT_EQ(thread.launches, 1);
}

TEST_F(Cache, ItCanBeTurnedOff) {
  EXPECT_THAT(select(-1), ElementsAre(1, 0, 0));
  EXPECT_TRUE(fs::is_empty(root.path));
}

TEST_F(Cache, TheEntriesThatWereUsedLongestAgoMakeRoom) {
  BundledKernel kernel{{.code = "code", .threads = 32}};
  auto bytes = std::ssize(encodeBundle({"a", {kernel}}));
  DiskCache cache({root.path, bytes * 5 / 2});
  std::ofstream(root.path + "/notes.txt") << std::string(4096, 'x');
  auto age = [&] {
    for (const auto &file : fs::directory_iterator(root.path))
      fs::last_write_time(file, file.last_write_time() - std::chrono::hours(1));
  };
  for (const char *key : {"a", "b"}) {
    ASSERT_TRUE(cache.store(key, kernel));
    age();
  }
  ASSERT_TRUE(cache.find("a"));
  ASSERT_TRUE(cache.store("c", kernel));
  EXPECT_TRUE(cache.find("a") && cache.find("c"));
  EXPECT_FALSE(cache.find("b"));
  EXPECT_TRUE(fs::exists(root.path + "/notes.txt"));
  EXPECT_FALSE(DiskCache({root.path, bytes / 2}).store("d", kernel));
  EXPECT_EQ(cache.measure().entries, 2);
}

//===----------------------------------------------------------------------===//
// Bundles
//===----------------------------------------------------------------------===//

class Bundles : public MockTest {
protected:
  /// Adds a kernel whose code is its label, for `shapes`.
  BundledKernel &add(const std::string &label, int sm,
                     ShapeRange shapes = {{1, 0, 1}, {9, 999, 9}}) {
    bundle.tables.front().rules.push_back(
        {shapes, static_cast<int>(bundle.kernels.size())});
    return bundle.kernels.emplace_back(BundledKernel{
        {.code = label, .threads = 32}, CodeFormat::Ptx, sm, 78, {"scores"}});
  }

  Runtime load() {
    Runtime runtime = makeRuntime();
    std::string bytes = encodeBundle(bundle);
    runtime.addBundle(bytes.data(), bytes.size());
    return runtime;
  }

  std::string choose() {
    Selection selection(load());
    selection.launch(argsFor());
    return thread.launched->code;
  }

  static void expectRefused(const std::string &bytes, const std::string &text) {
    EXPECT_THAT([&] { makeRuntime().addBundle(bytes.data(), bytes.size()); },
                givesStatus(TOPK_ERROR_BAD_BUNDLE, text));
  }

  Bundle bundle{.tables = {{{"select"}}}};
};

TEST_F(Bundles, TheNewestKernelThatTheGpuAndTheDriverTakeIsChosen) {
  add("old", 80);
  add("plain", 90).binary.sharedBytes = 200000;
  add("fenced", 90).ptxVersion = 86;
  std::swap(bundle.tables[0].rules[1], bundle.tables[0].rules[2]);
  add("future", 100);
  add("emulated", 90).format = CodeFormat::Bitcode;
  EXPECT_EQ(choose(), "fenced");
  mock.version = 12040;
  EXPECT_EQ(choose(), "plain");
  mock.limits.target.sharedBytes = 101376;
  EXPECT_EQ(choose(), "old");
}

TEST_F(Bundles, TheCompilerServesOnlyWhatTheyLeave) {
  add("middle", 90, {{2, 40, 3}, {2, 60, 5}});
  Runtime runtime = load();
  Selection selection(runtime);
  selection.prepare({0, 2, 2, 40, 60, 3, 5});
  topk_counters counters = runtime.counters();
  EXPECT_EQ(counters.bundle_loads, 1U);
  EXPECT_EQ(counters.compiles + counters.cache_hits, 0U);

  Selection wider(runtime);
  wider.prepare({0, 1, 3, 39, 61, 2, 6});
  runtime.freeze();
  for (int rows : {1, 2, 3})
    for (int columns : {39, 40, 60, 61})
      for (int k : {2, 3, 5, 6}) {
        wider.launch(argsFor(rows, columns, k));
        EXPECT_EQ(
            thread.launched->code == "middle",
            bundle.tables[0].rules[0].shapes.contains({rows, columns, k}));
      }
  EXPECT_THAT(
      [&] { Selection(runtime, {.nan_low = 1}).launch(argsFor(2, 50, 4)); },
      givesStatus(TOPK_ERROR_NOT_PREPARED,
                  "they hold:\n  select() for rows 2, columns 40 to 60, k 3 to "
                  "5, on sm_90"));
}

TEST_F(Bundles, ARuleGivesTheGridAndAKernelItsArguments) {
  BundledKernel &kernel = add("split", 90);
  kernel.binary.cluster = true;
  kernel.arguments = {"rows", "indices"};
  bundle.tables[0].rules[0].clusterSize = 4;
  bundle.tables[0].rules[0].rowsPerBlock = 2;
  Selection(load()).launch(argsFor(7));
  EXPECT_THAT(thread.launch.grid, ElementsAre(16, 1, 1));
  EXPECT_EQ(thread.firstWord, 7);

  kernel.arguments = {"from_the_future"};
  EXPECT_THAT([&] { choose(); },
              givesStatus(TOPK_ERROR_BAD_BUNDLE,
                          "'from_the_future', which needs a newer"));
}

TEST_F(Bundles, DamageIsRefusedWithTheReason) {
  add("code", 90);
  const std::string whole = encodeBundle(bundle);
  expectRefused("", "is empty");
  expectRefused("\x93NUMPY", "is not a topk bundle");
  expectRefused(whole + '\n', "longer than its header says");
  expectRefused(std::string(whole).replace(8, 1, "\2"),
                "version 2, which needs a newer topk");
  for (size_t at = 1; at < whole.size(); ++at)
    expectRefused(whole.substr(0, at), "is truncated");
  for (size_t at = 0; at < whole.size(); ++at) {
    std::string changed = whole;
    changed[at] ^= 1;
    expectRefused(changed, at < 24 ? "the bundle in memory" : "checksum");
  }
  TemporaryFolder folder;
  for (const std::string &path : {folder.path, folder.path + "/absent"})
    EXPECT_THAT([&] { makeRuntime().addBundleFile(path); },
                givesStatus(TOPK_ERROR_BAD_BUNDLE, "cannot read " + path));
}

TEST_F(Bundles, AFileThatIsNoneIsRefusedWithoutBeingRead) {
  TemporaryFolder folder;
  std::string path = folder.path + "/weights";
  std::ofstream(path) << "GGUF";
  fs::resize_file(path, kHugeBytes);
  EXPECT_THAT(
      [&] { makeRuntime().addBundleFile(path); },
      givesStatus(TOPK_ERROR_BAD_BUNDLE, path + " is not a topk bundle"));
}

/// Puts contents in a bundle's envelope, as docs/bundles.md describes it.
std::string wrap(const std::string &contents) {
  std::vector<Bytef> packed(compressBound(contents.size()));
  std::array<uLongf, 2> sizes = {packed.size(), contents.size()};
  compress(packed.data(), sizes.data(),
           reinterpret_cast<const Bytef *>(contents.data()), contents.size());
  packed.resize(sizes[0]);
  auto *first = reinterpret_cast<const Bytef *>(sizes.data());
  packed.insert(packed.begin(), first, first + sizeof(sizes));
  std::array<uint32_t, 2> words = {
      1, static_cast<uint32_t>(crc32_z(0, packed.data(), packed.size()))};
  return std::string("TOPKBNDL")
      .append(reinterpret_cast<const char *>(words.data()), sizeof(words))
      .append(packed.begin(), packed.end());
}

TEST_F(Bundles, ASenselessManifestIsRefusedDespiteItsChecksum) {
  const std::string manifest = R"({"origin": "a test", "kernels": [{"name": "f",
    "format": "ptx", "code_bytes": 4, "sm": 80, "ptx_version": 70, "threads": 32,
    "shared_bytes": 0, "cluster": true, "dependent_launch": false, "arguments": []}],
    "tables": [{"program": "select", "options": {}, "rules": [{"kernel": 0,
    "min": {"rows": 1, "columns": 0, "k": 1}, "max": {"rows": 9, "columns": 9, "k": 9},
    "cluster_size": 1, "rows_per_block": 1}]}]})";
  auto changed = [&](const std::string &from, const char *to) {
    return wrap(
        std::string(manifest).replace(manifest.find(from), from.size(), to) +
        '\0' + "code");
  };
  EXPECT_EQ(decodeBundle(changed("a test", "sound"), "it").origin, "sound");
  expectRefused(wrap(manifest), "no end");
  expectRefused(changed("{", "["), "damaged manifest");
  expectRefused(changed("threads", "thread"), "'threads' not found");
  expectRefused(changed("[]", "[1]"), "damaged manifest");
  expectRefused(changed("\"ptx\"", "\"sass\""), "needs a newer topk");
  expectRefused(changed("bytes\": 4", "bytes\": 5"), "code_bytes must be");
  expectRefused(changed("bytes\": 4", "bytes\": 3"), "belongs to no kernel");
  expectRefused(changed("32", "1e99"), "threads must be");
  expectRefused(changed("kernel\": 0", "kernel\": 1"), "kernel must be");
  expectRefused(changed("size\": 1", "size\": 999999999"), "cluster_size must");
  expectRefused(changed("block\": 1", "block\": 0"), "rows_per_block must be");
  expectRefused(changed("rows\": 9", "rows\": 0"), "rows must be from 1");
}

} // namespace
