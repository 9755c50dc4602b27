#include <algorithm>
#include <filesystem>
#include <random>

#include "fuzz/parser.hpp"
#include "support/files.hpp"

namespace ringlet::fuzz {
namespace {

std::vector<std::string> files_under(const char* folder) {
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  EXPECT_FALSE(files.empty()) << folder;
  return files;
}

// A seed that is refused would leave most of its parser out of the fuzzer's reach.
TEST(Fuzz, EverySeedIsTaken) {
  for (const std::string& seed : files_under(RINGLET_SEEDS)) {
    SCOPED_TRACE(seed);
    const Outcome outcome = run(testing::read_file(seed));
    EXPECT_TRUE(outcome.has_parser);
    EXPECT_EQ(outcome.refusal, "");
  }
}

TEST(Fuzz, DamagedSeedsAreTakenOrRefused) {
  for (const std::string& seed : files_under(RINGLET_SEEDS)) {
    const std::string whole = testing::read_file(seed);
    const std::size_t start = whole.find('\n') + 1;
    std::mt19937 random(1);
    for (int trial = 0; trial < 8; ++trial) {
      std::string damaged = whole;
      const std::size_t at = start + random() % (whole.size() - start);
      damaged[at] = static_cast<char>(random());
      if (trial % 4 == 0) damaged.resize(at);
      EXPECT_NO_THROW(run(damaged)) << seed << ", trial " << trial;
    }
  }
}

// The name of a finding ends in ".taken", or in words of its refusal: "x.past-the-limit".
TEST(Fuzz, EveryFindingEndsAsItsNameSays) {
  for (const std::string& finding : files_under(RINGLET_FINDINGS)) {
    SCOPED_TRACE(finding);
    std::string words = std::filesystem::path(finding).extension().string().substr(1);
    std::ranges::replace(words, '-', ' ');
    const Outcome outcome = run(testing::read_file(finding));
    EXPECT_TRUE(outcome.has_parser);
    EXPECT_PRED_FORMAT2(::testing::IsSubstring, words,
                        outcome.refusal.empty() ? "taken" : outcome.refusal);
  }
}

}  // namespace
}  // namespace ringlet::fuzz
