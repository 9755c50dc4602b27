// Each random expression is built together with a plain function that gives its value.
#include <array>
#include <cmath>
#include <functional>
#include <random>

#include "ringlet/grid/data_handling.hpp"
#include "support/both_kinds.hpp"

namespace ringlet::grid {
namespace {

using Cell = std::array<int, 3>;

struct Pair {
  Expr expr;
  std::function<double(const Cell&)> value;
};

class Trial {
 public:
  static constexpr int ghosts = 2;
  static constexpr std::size_t outputs = 4;

  Trial(const compute::Queue& queue, unsigned seed)
      : random_(seed),
        axes_(seed % 3 + 1),
        dtype_(seed / 3 % 2 == 0 ? DType::float32 : DType::float64),
        data_(queue, domain(), {.dtype = dtype_, .ghost_layers = ghosts}) {
    const Layout layout = seed % 7 == 6 ? Layout::interleaved : Layout::planes;
    data_.add_array("a", {.components = {2}, .layout = layout});
    data_.add_array("k", {.dtype = DType::int16});
    data_.add_array("out", {.components = {outputs}});
    data_.add_array("whole", {.dtype = DType::int32});
    for (std::size_t k = 0; k < cells(ghosts).size(); ++k) {
      reals_.insert(reals_.end(), {below(257) / 128.0 - 1, below(257) / 128.0 - 1});
      integers_.push_back(static_cast<std::int16_t>(below(41) - 20));
    }
    data_.assign("k", integers_, {.ghosts = ghosts});
    dtype_ == DType::float64
        ? data_.assign("a", reals_, {.ghosts = ghosts})
        : data_.assign("a", std::vector<float>(reals_.begin(), reals_.end()), {.ghosts = ghosts});
    data_.fill("out", 77);
    data_.fill("whole", 77);
  }

  /// `form` is 0 for the whole domain, 1 for a slice, 2 for one with steps and 3 for a list.
  void check(int form) {
    KernelOptions options;
    std::function<bool(const Cell&)> is_chosen = [](const Cell& /*cell*/) { return true; };
    if (form == 1 || form == 2) {
      options.slice = Slice{std::vector<Range>(axes_, Range(1, -1, form))};
      is_chosen = [&](const Cell& cell) {
        bool inside = true;
        for (std::size_t k = 0; k < axes_; ++k) {
          inside &= cell[k] >= 1 && cell[k] < size_[k] - 1 && (cell[k] - 1) % form == 0;
        }
        return inside;
      };
    } else if (form == 3) {
      is_chosen = [](const Cell& cell) { return (cell[0] + 2 * cell[1] + cell[2]) % 3 == 0; };
      std::vector<int>& list = options.cells.emplace();
      for (const Cell& cell : cells(0)) {
        if (is_chosen(cell)) list.insert(list.end(), cell.begin(), cell.begin() + axes_);
      }
    }
    std::vector<Pair> wanted;
    Rule rule;
    for (std::size_t k = 0; k <= outputs; ++k) {
      wanted.push_back(k < outputs ? real(4) : integer(3));
      rule.push_back(
          {k < outputs ? data_.array("out")(k) : Expr(data_.array("whole")), wanted[k].expr});
    }
    // So that every rule has the parameter.
    rule[0].value = where(parameter("p") > 0, rule[0].value, 0);
    const Kernel kernel = data_.compile(rule, options);
    kernel({{"p", 0.375}});

    const std::vector<double> found = algo::download(
        data_.queue(), algo::convert<double>(data_.queue(), data_.gather_on_device("out")));
    const std::vector<int> whole = data_.gather<int>("whole");
    const double tolerance = dtype_ == DType::float32 ? 2e-5 : 1e-13;
    std::size_t place = 0;
    for (const Cell& cell : cells(0)) {
      for (std::size_t k = 0; k <= outputs; ++k) {
        const double expected = is_chosen(cell) ? wanted[k].value(cell) : 77;
        ASSERT_NEAR(k < outputs ? found[place * outputs + k] : whole[place], expected,
                    tolerance * (1 + std::abs(expected)))
            << "output " << k << " at " << ::testing::PrintToString(cell) << "\n"
            << kernel.source();
      }
      ++place;
    }
  }

 private:
  int below(int limit) { return static_cast<int>(random_() % limit); }

  Domain domain() {
    const std::array<Cell, 3> primes{{{1009, 1, 1}, {13, 67, 1}, {5, 7, 37}}};
    size_ = primes[axes_ - 1];
    Domain made{{size_.begin(), size_.begin() + axes_}, {}, {-0.5}, {1.0 / 512}};
    for (std::size_t k = 0; k < axes_; ++k) made.periodic.push_back(periodic_[k] = below(2) == 0);
    return made;
  }

  /// In the order of the host's values.
  std::vector<Cell> cells(int layers) const {
    const Cell more{layers, axes_ > 1 ? layers : 0, axes_ > 2 ? layers : 0};
    std::vector<Cell> all;
    for (int x = -more[0]; x < size_[0] + more[0]; ++x) {
      for (int y = -more[1]; y < size_[1] + more[1]; ++y) {
        for (int z = -more[2]; z < size_[2] + more[2]; ++z) all.push_back({x, y, z});
      }
    }
    return all;
  }

  std::size_t place(const Cell& cell, const Offset& offset) const {
    std::size_t index = 0;
    for (std::size_t k = 0; k < axes_; ++k) {
      const int at =
          periodic_[k] ? (cell[k] + offset[k] + size_[k]) % size_[k] : cell[k] + offset[k];
      index = index * (size_[k] + 2 * ghosts) + at + ghosts;
    }
    return index;
  }

  Offset offset() {
    Offset steps(axes_);
    for (int& step : steps) step = below(2 * ghosts + 1) - ghosts;
    return steps;
  }

  /// Exact in either precision, so that a condition on it is too.
  Pair leaf() {
    const Offset at = offset();
    const int k = below(2);
    const std::size_t axis = below(static_cast<int>(axes_));
    const double number = below(9) / 2.0 - 2;
    switch (below(6)) {
      case 0:
        return {number, [=](const Cell& /*cell*/) { return number; }};
      case 1:
        return {parameter("p"), [](const Cell& /*cell*/) { return 0.375; }};
      case 2:
        return {data_.position(axis), [=](const Cell& c) { return (c[axis] + 0.5) / 512 - 0.5; }};
      default:
        return {data_.array("a")[at](k),
                [=, this](const Cell& c) { return reals_[2 * place(c, at) + k]; }};
    }
  }

  Pair condition(int depth) {
    const bool of_integers = below(3) == 0;
    const Pair a = depth > 0 ? condition(depth - 1) : of_integers ? integer(1) : leaf();
    const Pair b = depth > 0 ? condition(depth - 1) : of_integers ? integer(0) : leaf();
    const auto both = [&](const Expr& expr, auto function) -> Pair {
      return {expr, [=](const Cell& c) { return function(a.value(c), b.value(c)) ? 1.0 : 0.0; }};
    };
    switch (below(3) + (depth > 0 ? 3 : 0)) {
      case 0:
        return both(a.expr < b.expr, std::less());
      case 1:
        return both(a.expr >= b.expr, std::greater_equal());
      case 2:
        return both(a.expr != b.expr, std::not_equal_to());
      case 3:
        return both(a.expr && !b.expr, [](double x, double y) { return x == 1 && y == 0; });
      case 4:
        return both(a.expr || b.expr, [](double x, double y) { return x + y > 0; });
      default:
        return both(a.expr == b.expr, std::equal_to());
    }
  }

  Pair choice(const Pair& a, const Pair& b) {
    const Pair test = condition(below(2));
    return {where(test.expr, a.expr, b.expr),
            [=](const Cell& c) { return test.value(c) == 1 ? a.value(c) : b.value(c); }};
  }

  Pair integer(int depth) {
    if (depth == 0) {
      const Offset at = offset();
      const std::size_t axis = below(static_cast<int>(axes_));
      const int number = below(9) - 4;
      if (below(4) == 0) return {number, [=](const Cell& /*cell*/) { return number; }};
      if (below(3) == 0)
        return {data_.cell(axis) % 50, [=](const Cell& c) { return c[axis] % 50; }};
      return {data_.array("k")[at], [=, this](const Cell& c) { return integers_[place(c, at)]; }};
    }
    const Pair a = integer(depth - 1);
    const Pair b = integer(depth / 2);
    const auto both = [&](const Expr& expr, auto function) -> Pair {
      return {expr, [=](const Cell& c) { return function(a.value(c), b.value(c)); }};
    };
    switch (below(depth > 1 ? 6 : 5)) {
      case 0:
        return both(a.expr - b.expr, std::minus());
      case 1:
        return both(a.expr * b.expr, std::multiplies());
      case 2:
        return both(floor_divide(a.expr, b.expr),
                    [](double x, double y) { return y == 0 ? 0 : std::floor(x / y); });
      case 3:
        return both(a.expr % b.expr,
                    [](double x, double y) { return y == 0 ? 0 : x - y * std::floor(x / y); });
      case 4:
        return both(minimum(abs(a.expr), -b.expr),
                    [](double x, double y) { return std::min(std::abs(x), -y); });
      default:
        return choice(a, condition(0));
    }
  }

  Pair real(int depth) {
    if (depth == 0) return leaf();
    const Pair a = real(depth - 1);
    const Pair b = below(8) == 0 ? a : real(below(depth));
    const auto both = [&](const Expr& expr, auto function) -> Pair {
      return {expr, [=](const Cell& c) { return function(a.value(c), b.value(c)); }};
    };
    switch (below(10)) {
      case 0:
        return both(a.expr + b.expr, std::plus());
      case 1:
        return both(-a.expr - b.expr / 4, [](double x, double y) { return -x - y / 4; });
      case 2:
        return both(named("a product", a.expr * b.expr), std::multiplies());
      case 3:
        return both(a.expr / (1.5 + pow(b.expr, 2)),
                    [](double x, double y) { return x / (1.5 + y * y); });
      case 4:
        return both(maximum(a.expr, sin(b.expr)),
                    [](double x, double y) { return std::max(x, std::sin(y)); });
      case 5:
        return both(sqrt(1 + abs(a.expr)) * -tanh(b.expr),
                    [](double x, double y) { return std::sqrt(1 + std::abs(x)) * -std::tanh(y); });
      case 6:
        return both(a.expr - (b.expr - -0.5 * a.expr),
                    [](double x, double y) { return x / 2 - y; });
      case 7: {
        const Pair whole = below(2) == 0 ? integer(1) : condition(0);
        return {a.expr + whole.expr / 64,
                [=](const Cell& c) { return a.value(c) + whole.value(c) / 64; }};
      }
      default:
        return choice(a, b);
    }
  }

  std::mt19937 random_;
  std::size_t axes_;
  DType dtype_;
  Cell size_{};
  std::array<bool, 3> periodic_{};
  DataHandling data_;
  std::vector<double> reals_;
  std::vector<std::int16_t> integers_;
};

class RandomRules : public testing::QueueTest {};
AS_BOTH_KINDS(RandomRules);

TEST_P(RandomRules, AgreeWithTheHostOnTheWholeDomain) {
  for (unsigned seed = 0; seed < 7; ++seed) Trial(queue, seed).check(0);
}

TEST_P(RandomRules, AgreeWithTheHostOnSlicesAndLists) {
  for (unsigned seed = 7; seed < 12; ++seed)
    Trial(queue, seed).check(std::array{1, 3, 1, 2}[seed % 4]);
}

class SlowRandomRules : public testing::QueueTest {};
AS_BOTH_KINDS(SlowRandomRules);

TEST_P(SlowRandomRules, AgreeWithTheHost) {
  for (unsigned seed = 12; seed < 72; ++seed)
    Trial(queue, seed).check(static_cast<int>(seed % 5 % 4));
}

}  // namespace
}  // namespace ringlet::grid
