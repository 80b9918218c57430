// A seeded random program over every public feature, beside its serial reference.
#pragma once

#include <algorithm>
#include <mutex>
#include <random>

#include "stress/features.hpp"
#include "support/kernels.hpp"

namespace sluice::test {

/// An element of the reference: its value, or nothing if it is spoiled.
using cell = std::optional<int>;

struct array {
  std::size_t home = 0;  // Which runtime
  std::vector<int> memory;
  borrowed<int> lent;  // After the memory, so that it ends first
  buffer<int> data;
  std::vector<cell> expected;
};

struct piece {
  std::size_t home;
  buffer<int> data;
  std::span<cell> expected;

  [[nodiscard]] bool is_sound() const { return std::find(expected.begin(), expected.end(), cell()) == expected.end(); }
  void spoil() const { std::fill(expected.begin(), expected.end(), cell()); }
  [[nodiscard]] bool overlaps(const piece& other) const {
    return std::less<>()(expected.data(), other.expected.data() + other.expected.size()) &&
           std::less<>()(other.expected.data(), expected.data() + expected.size());
  }
};

/// A few arrays, and random steps on them. One thread at a time takes a step.
class program {
 public:
  /// Each array is on one of the runtimes.
  program(std::vector<runtime> homes, unsigned seed, std::size_t size)
      : homes_(std::move(homes)), random_(seed), size_(size) {
    for (auto& each : arrays_) renew(each);
  }

  void step() {
    const std::scoped_lock lock(mutex_);
    const std::size_t length = pick(4) == 0 ? size_ : pick(size_);
    const piece to = pick_piece(length);
    piece from = pick_piece(length);
    const auto salt = static_cast<int>(pick(1000));
    const std::size_t choice = pick(100);
    if (from.home != to.home && (choice < 35 || (choice >= 45 && choice < 55)))
      from.data = brought_to(to.home, from.data);
    if (choice < 15 && length >= 2) {
      mix_step(to, from, salt, to.overlaps(from));  // Leaves it all sound, or all spoiled
      feature_step(features()[pick(features().size())], to, salt);
    } else if (choice < 35) {
      mix_step(to, from, salt, to.overlaps(from) || choice < 20);
    } else if (choice < 55) {
      assign_step(to, from, choice < 45 || to.overlaps(from) ? 0 : salt);
    } else if (choice < 68) {
      fill(to.data, salt);
      std::fill(to.expected.begin(), to.expected.end(), salt);
    } else if (choice < 69) {
      on_host([](std::span<int>) { throw std::runtime_error("planned"); }, to.data);
      to.spoil();
    } else if (choice < 85) {
      renew(arrays_.at(pick(arrays_.size())));
    } else if (choice < 93) {
      check(to);
    } else {
      hand_back(*arrays_.at(pick(arrays_.size())));
    }
  }

  void check_all() {
    for (auto& each : arrays_) check({.home = each->home, .data = each->data, .expected = each->expected});
  }

 private:
  std::size_t pick(std::size_t below) { return random_() % below; }

  piece pick_piece(std::size_t length) {
    array& in = *arrays_.at(pick(arrays_.size()));
    const std::size_t offset = pick(size_ - length + 1);
    return {.home = in.home,
            .data = in.data.slice(offset, length),
            .expected = std::span(in.expected).subspan(offset, length)};
  }

  buffer<int> brought_to(std::size_t home, const buffer<int>& data) {
    const buffer<int> made(homes_[home], data.size(), no_init);
    copy(data, made);
    return made;
  }

  void renew(std::unique_ptr<array>& slot) {
    auto made = std::make_unique<array>();
    made->memory = iota(static_cast<index_t>(size_), static_cast<int>(pick(1000)));
    made->expected.assign(made->memory.begin(), made->memory.end());
    const std::size_t way = pick(3);
    if (homes_.size() > 1) made->home = pick(homes_.size());
    if (way == 0) made->lent = borrow(homes_[made->home], made->memory);
    made->data = way == 0 ? made->lent : buffer<int>(homes_[made->home], made->memory);
    if (way == 1 && slot) {
      made->home = slot->home;
      made->data = slot->data.clone();
      made->expected = slot->expected;
      if (const piece all{.home = made->home, .data = made->data, .expected = made->expected}; !all.is_sound())
        all.spoil();
    }
    slot = std::move(made);
  }

  static void mix_step(const piece& to, const piece& from, int salt, bool on_the_host) {
    const auto in_order = [](std::span<int> out, std::span<const int> in, int with) {
      for (std::size_t i = 0; i < out.size(); ++i) out[i] = mixed(out[i], in[i], with);
    };
    on_the_host ? on_host(in_order, to.data, from.data, salt) : mix(to.data, from.data, salt);
    if (!to.is_sound() || !from.is_sound()) return to.spoil();
    for (std::size_t i = 0; i < to.expected.size(); ++i) {
      to.expected[i] = mixed(to.expected[i].value_or(0), from.expected[i].value_or(0), salt);
    }
  }

  void feature_step(const feature& which, const piece& part, int salt) {
    const runtime& rt = homes_[part.home];
    if ((which.needs_gpu && !rt.device().is_cuda()) || (which.waits && !part.is_sound())) return;
    which.submit(rt, part.data, salt);
    if (!part.is_sound()) return;
    std::vector<int> values(part.expected.size());
    std::ranges::transform(part.expected, values.begin(), [](cell each) { return each.value_or(0); });
    which.expect(values, salt);
    std::ranges::copy(values, part.expected.begin());
  }

  static void assign_step(const piece& to, const piece& from, int amount) {
    amount == 0 ? copy(from.data, to.data) : assign_plus(to.data, from.data, amount);
    if (to.expected.data() == from.expected.data()) return;
    if (!from.is_sound()) return to.spoil();
    const std::vector<cell> source(from.expected.begin(), from.expected.end());
    std::transform(source.begin(), source.end(), to.expected.begin(), [&](cell each) {
      return static_cast<int>(static_cast<unsigned>(each.value_or(0)) + static_cast<unsigned>(amount));
    });
  }

  static void check(const piece& part) {
    if (!part.is_sound()) {
      ASSERT_TRUE(throws([&] { (void)part.data.to_vector(); }, {"planned"}));
      return;
    }
    const std::vector<int> got = part.data.to_vector();
    ASSERT_TRUE(std::equal(got.begin(), got.end(), part.expected.begin()));
  }

  void hand_back(array& owner) {
    if (owner.lent.empty()) return;
    const piece all{.home = owner.home, .data = owner.data, .expected = owner.expected};
    ASSERT_EQ(static_cast<bool>(throws([&] { owner.lent.wait(); }, {"planned"})), !all.is_sound());
    for (std::size_t i = 0; i < size_; ++i)
      ASSERT_TRUE(!owner.expected[i] || owner.expected[i] == owner.memory[i]) << i;
    if (const std::size_t i = pick(size_); owner.expected[i]) owner.expected[i] = owner.memory[i] = -1;
  }

  std::vector<runtime> homes_;
  std::mutex mutex_;
  std::mt19937 random_;
  std::size_t size_;
  std::array<std::unique_ptr<array>, 4> arrays_;
};

}  // namespace sluice::test
