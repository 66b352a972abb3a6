// Compares the race checker with plain vector clocks, on random kernels.

#include "Harness.h"

#include <algorithm>
#include <random>

using namespace topk;
using namespace topk::test;

namespace {

constexpr int kBlockSize = 64;
constexpr int kModelThreads = 2 * kBlockSize;

/// Builds a straight-line kernel for two blocks of a cluster or of a `grid`,
/// whose threads touch one word.
class RandomKernel {
public:
  /// No access races, except the last one if `racy`.
  RandomKernel(unsigned seed, bool racy, bool grid) : random(seed), grid(grid) {
    for (int steps = draw(40); steps > 0; --steps) {
      synchronize();
      // Most of these are unordered and left out. Those that remain often
      // depend on the barrier just made.
      for (int i = 0; i < 3; ++i)
        tryAccess(drawKind(), drawActor(), false);
    }
    // A race is hardest to see just after a like access that was ordered.
    while (racy) {
      Kind kind = drawKind();
      int actor = drawActor();
      if (!tryAccess(kind, actor, false))
        synchronize();
      else if (tryAccess(kind, actor ^ (1 << draw(2)), true) ||
               (draw(8) == 0 && tryAccess(drawKind(), drawActor(), true)))
        break;
    }
    while (stage != 0)
      stepClusterBarrier();
  }

  TestKernel kernel() const {
    if (grid)
      return {.body =
                  "%word = getelementptr i8, ptr addrspace(1) %out, i32 0\n" +
                  body,
              .threads = kBlockSize,
              .clusterSize = 2,
              .grid = true};
    return {.body = mapToBlock("%word", "%array", "0") +
                    "store i32 0, ptr addrspace(3) %slot\n" + kClusterBarrier +
                    body + kClusterBarrier,
            .threads = kBlockSize,
            .clusterSize = 2};
  }

private:
  enum Kind : uint8_t { Read, Write, Atomic };
  using Clock = std::array<int, kModelThreads>;
  struct Event {
    Kind kind;
    int thread;
    int time;
  };

  int draw(int bound) { return static_cast<int>(random() % bound); }

  Kind drawKind() { return static_cast<Kind>(draw(3)); }
  /// A few lanes of each warp make all accesses, so barriers often relate them.
  int drawActor() {
    return draw(2) * kBlockSize + draw(2) * draw(2) * 32 + draw(4);
  }

  static void join(Clock &into, const Clock &from) {
    std::ranges::transform(into, from, into.begin(), std::ranges::max);
  }

  /// Emits `code` for the threads whose `id & mask` is `value`.
  void emit(int mask, int value, const std::string &code) {
    std::string name = "%v" + std::to_string(body.size());
    body += name + " = and i32 %id, " + std::to_string(mask) + "\n" + name +
            ".is = icmp eq i32 " + name + ", " + std::to_string(value) +
            when(name + ".is", code);
  }

  static void forThreads(int mask, int value, auto visit) {
    for (int thread = 0; thread < kModelThreads; ++thread)
      if ((thread & mask) == value)
        visit(thread);
  }

  void barrier(int mask, int value, const std::string &code) {
    emit(mask, value, code);
    Clock all = {};
    forThreads(mask, value, [&](int thread) { join(all, clocks[thread]); });
    forThreads(mask, value, [&](int thread) { clocks[thread] = all; });
  }

  /// Makes the access if whether it races is as wanted.
  bool tryAccess(Kind kind, int thread, bool wantRace) {
    bool races = std::ranges::any_of(events, [&](const Event &event) {
      return (kind == Write || kind != event.kind) &&
             event.time > clocks[thread][event.thread];
    });
    if (races != wantRace)
      return false;
    std::string word =
        grid ? "ptr addrspace(1) %word" : "ptr addrspace(7) %word";
    std::array code = {"load i32, " + word, "store i32 1, " + word,
                       "atomicrmw add " + word + ", i32 1 monotonic"};
    emit(-1, thread, code[kind]);
    events.push_back({kind, thread, ++clocks[thread][thread]});
    return true;
  }

  /// Half of the threads arrive, then the rest; half wait, then the rest.
  void stepClusterBarrier() {
    if (stage % 2 == 0) {
      halfMask = std::array{1, 2, 32, kBlockSize}[draw(4)];
      half = draw(2) * halfMask;
    }
    half ^= halfMask;
    if (stage >= 2) {
      emit(halfMask, half, kWait);
      forThreads(halfMask, half, [&](int t) { join(clocks[t], released); });
    } else if (draw(2) == 0) {
      emit(halfMask, half, kRelaxedArrive);
    } else {
      emit(halfMask, half, kArrive);
      forThreads(halfMask, half, [&](int t) { join(released, clocks[t]); });
    }
    stage = (stage + 1) % 4;
  }

  /// One thread raises a flag of its own, and another waits for a raised one.
  /// The flags are the output's further words, which start as -1.
  void passFlag() {
    int sender = drawActor(), receiver = drawActor();
    if (draw(4) != 0) {
      emit(-1, sender, kReleaseFence);
      fenced[sender] = clocks[sender];
    }
    if (flags.size() + 1 < kModelThreads) {
      flags.push_back(fenced[sender]);
      std::string number = std::to_string(flags.size());
      body += "%flag" + number +
              " = getelementptr i32, ptr addrspace(1) %out, i32 " + number +
              "\n";
      emit(-1, sender,
           "atomicrmw add ptr addrspace(1) %flag" + number +
               ", i32 1 monotonic");
    }
    int flag = draw(2) == 0 ? draw(static_cast<int>(flags.size()))
                            : static_cast<int>(flags.size()) - 1;
    bool acquires = draw(4) != 0;
    emit(-1, receiver,
         spinUntilFlipped("%flag" + std::to_string(flag + 1), "-1",
                          acquires ? "acquire" : "monotonic"));
    if (acquires)
      join(clocks[receiver], flags[flag]);
  }

  void synchronize() {
    int actor = drawActor();
    int choice = draw(16);
    if (choice < 2) {
      barrier(kBlockSize, actor & kBlockSize, kBlockBarrier);
    } else if (choice < 4) {
      barrier(~31, actor & ~31, kWarpBarrier);
    } else if (choice < 10) {
      int bit = 1 << draw(2);
      int lanes = (1 << (actor % 32)) | (1 << ((actor ^ bit) % 32));
      barrier(~bit, actor & ~bit,
              "call void @llvm.nvvm.bar.warp.sync(i32 " +
                  std::to_string(lanes) + ")");
    } else if (grid) {
      passFlag();
    } else {
      stepClusterBarrier();
    }
  }

  std::mt19937 random;
  bool grid;
  std::string body;
  std::vector<Clock> clocks = std::vector<Clock>(kModelThreads);
  Clock released = {};
  /// As of each thread's last fence, and as each flag was raised.
  std::vector<Clock> fenced = clocks, flags;
  std::vector<Event> events;
  int stage = 0;
  int halfMask = 0;
  int half = 0;
};

} // namespace

static void compareWithModel(bool grid, unsigned kernels) {
  std::array devices = {createDevice(true, 0), createDevice(true, 1)};
  for (unsigned seed = 0; seed < kernels; ++seed) {
    bool racy = seed % 3 != 0;
    TestKernel kernel = RandomKernel(seed, racy, grid).kernel();
    std::string report = errorOf([&] { runOn(*devices[seed % 2], kernel); });
    if (racy)
      ASSERT_THAT(report, testing::HasSubstr(": race: ")) << kernel.body;
    else
      ASSERT_EQ(report, "") << kernel.body;
  }
}

TEST(RaceModel, AgreesWithVectorClocksInACluster) {
  compareWithModel(false, 600);
}

TEST(RaceModel, AgreesWithVectorClocksInAGrid) { compareWithModel(true, 300); }
