// The command line of topk-fuzz-compiler.

#include "Campaign.h"

#include <CLI/CLI.hpp>

#include <iostream>

int main(int argc, char **argv) try {
  topk::fuzz::Campaign campaign{.command = argv[0]};
  CLI::App app("Compiles random programs under random schedules, and compares "
               "their results with a plain evaluation.");
  app.add_option("--device", campaign.device, "Where to run the kernels")
      ->check(CLI::IsMember({"emulator", "cpu", "cuda"}))
      ->capture_default_str();
  app.add_option("--jobs", campaign.jobs, "The number of processes")
      ->check(CLI::Range(1, 1024));
  CLI::Option *seed =
      app.add_option("--seed", campaign.seed, "The first program's seed")
          ->capture_default_str();
  app.add_option("--shrink-seconds", campaign.shrinkSeconds,
                 "How long to shrink a failure")
      ->check(CLI::NonNegativeNumber)
      ->capture_default_str();
  app.add_flag("--plant-fault", campaign.plantFault,
               "Miscompile every count, to show that this is noticed");
  app.add_flag("--dry-run", campaign.isDryRun,
               "Only evaluate the programs, to see what these seeds exercise");

  app.add_option("--print-ptx", campaign.ptxArchitecture,
                 "Print the PTX for an architecture, such as 90: that of a "
                 "shrunk failure, or in a dry run of each program");
  app.add_flag("!--no-coverage", campaign.needsCoverage,
               "Pass even if some op or kind of schedule is never used");

  CLI::Option_group *length = app.add_option_group("How long to run");
  length->require_option(1);
  length->add_option("--programs", campaign.programs, "Run this many programs")
      ->check(CLI::PositiveNumber);
  length->add_option("--seconds", campaign.seconds, "Run for this long")
      ->check(CLI::PositiveNumber);
  CLI::Option *replay =
      length->add_option("--replay", campaign.seed, "Run this seed alone")
          ->excludes(seed);
  CLI11_PARSE(app, argc, argv);

  if (*replay) {
    campaign.programs = 1;
    campaign.needsCoverage = false;
  }
  return campaign.run() ? 0 : 1;
} catch (const std::exception &error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
