// The data that the blocks of a persistent kernel keep in shared memory, and how they keep each other's copies current.
#pragma once

#include <sluice/detail/iterate/persistent_plan.hpp>
#include <sluice/detail/kernel.hpp>

#ifdef __CUDACC__
namespace sluice::detail {

/// One for each thread. Unless said otherwise, the whole block calls each function.
class residents {
 public:
  __device__ residents(const residency& kept, persistent_state* state, char* memory)
      : kept_(kept), state_(state), memory_(memory) {
    if (gridDim.x == 1) return;
    meetings_ = state->meetings;
    exchanges_ = state->exchanges;
  }

  [[nodiscard]] __device__ char* memory() const { return memory_; }
  [[nodiscard]] __device__ unsigned& has_held() const { return *words_at(0); }
  [[nodiscard]] __device__ packet* mailbox(int first) const { return reinterpret_cast<packet*>(state_ + 1) + first; }
  /// Of the meeting that has begun.
  [[nodiscard]] __device__ unsigned tag() const { return meetings_; }

  __device__ void load() const {
    if (threadIdx.x == 0) has_held() = 0;
    for_each_scalar_byte([](char& near, const char& far) { near = far; });
    for_each_field_word(true, [](unsigned& near, const unsigned& far) { near = far; });
    __syncthreads();
  }

  /// After a barrier of all blocks.
  __device__ void store() const {
    for_each_field_word(false, [](const unsigned& near, unsigned& far) { far = near; });
    if (blockIdx.x != 0) return;
    for_each_scalar_byte([](const char& near, char& far) { far = near; });
    if (gridDim.x == 1 || threadIdx.x != 0) return;
    state_->meetings = meetings_;
    state_->exchanges = exchanges_;
  }

  // A field has two sets of mailboxes, used in turn. A block fills one again only after its neighbours have filled the
  // other, and so have read the first.

  __device__ void send_halos(unsigned fields) {
    ++exchanges_;
    turns_ ^= fields;
    for_each_halo_packet(fields, [this](const resident_data& field, int f, int side, int number, int words) {
      const int first = side == 0 ? 0 : static_cast<int>(kept_.share) - field.halo;
      const unsigned neighbour = side == 0 ? blockIdx.x - 1 : blockIdx.x + 1;
      send(halo_mailbox(f, neighbour, 1 - side), number, exchanges_, cell_of(field, first), words);
    });
  }

  __device__ void receive_halos(unsigned fields) const {
    for_each_halo_packet(fields, [this](const resident_data& field, int f, int side, int number, int words) {
      const int first = side == 0 ? -field.halo : static_cast<int>(kept_.share);
      receive(halo_mailbox(f, blockIdx.x, side), number, exchanges_, cell_of(field, first), words);
    });
  }

  // For the first warp of each of several blocks. The first block sends the scalars only when all have come, and so
  // have read the last ones.

  __device__ void begin_meeting() {
    ++meetings_;
    if (threadIdx.x == 0) put(mailbox(kept_.arrivals) + blockIdx.x, {.words = {}, .tag = meetings_});
  }

  /// For the first block, unless it has gathered totals.
  __device__ void await_arrivals() const {
    for (unsigned block = threadIdx.x; block < gridDim.x; block += warp_threads) {
      receive(mailbox(kept_.arrivals), static_cast<int>(block), meetings_, nullptr, 0);
    }
  }

  __device__ void share_scalars() const {
    __syncwarp();
    for (auto number = static_cast<int>(threadIdx.x); number < kept_.arrivals; number += warp_threads) {
      blockIdx.x == 0 ? send(mailbox(0), number, meetings_, words_at(0), kept_.scalar_words)
                      : receive(mailbox(0), number, meetings_, words_at(0), kept_.scalar_words);
    }
  }

 private:
  [[nodiscard]] __device__ unsigned* words_at(int place) const { return reinterpret_cast<unsigned*>(memory_ + place); }
  [[nodiscard]] __device__ unsigned* cell_of(const resident_data& field, int cell) const {
    return words_at(field.place + cell * field.element_bytes);
  }
  [[nodiscard]] __device__ packet* halo_mailbox(int f, unsigned block, int side) const {
    const auto turn = static_cast<int>((turns_ >> f) & 1U);
    return mailbox(kept_.fields[f].mailbox +
                   ((static_cast<int>(block) * 2 + side) * 2 + turn) * kept_.fields[f].packets);
  }

  template <std::invocable<char&, char&> Copy>
  __device__ void for_each_scalar_byte(const Copy& copy) const {
    for (auto s = static_cast<int>(threadIdx.x / warp_threads); s < kept_.scalar_count;
         s += static_cast<int>(blockDim.x / warp_threads)) {
      const resident_data& own = kept_.scalars[s];
      for (auto byte = static_cast<int>(threadIdx.x % warp_threads); byte < own.element_bytes; byte += warp_threads) {
        copy(memory_[own.place + byte], own.home[byte]);
      }
    }
  }

  template <std::invocable<unsigned&, unsigned&> Copy>
  __device__ void for_each_field_word(bool is_load, const Copy& copy) const {
    const index_t start = index_t{blockIdx.x} * kept_.share;
#pragma unroll 1
    for (int f = 0; f < kept_.field_count; ++f) {
      const resident_data& field = kept_.fields[f];
      if (!is_load && !field.is_changed) continue;
      const int halo = is_load ? field.halo : 0;
      const index_t first = greatest(start - halo, 0);
      const auto cells = static_cast<int>(least(start + kept_.share + halo, kept_.cells) - first);
      unsigned* near = cell_of(field, static_cast<int>(first - start));
      auto* far = reinterpret_cast<unsigned*>(field.home + first * field.element_bytes);
#pragma unroll 4
      for (auto word = static_cast<int>(threadIdx.x); word < cells * (field.element_bytes / 4);
           word += static_cast<int>(blockDim.x)) {
        copy(near[word], far[word]);
      }
    }
  }

  template <std::invocable<const resident_data&, int, int, int, int> Pass>
  __device__ void for_each_halo_packet(unsigned fields, const Pass& pass) const {
#pragma unroll 1
    for (; fields != 0; fields &= fields - 1) {
      const int f = __ffs(static_cast<int>(fields)) - 1;
      const resident_data& field = kept_.fields[f];
      const int words = field.halo * (field.element_bytes / 4);
      const int packets = field.packets;
      const int last = blockIdx.x + 1 == gridDim.x ? packets : 2 * packets;
#pragma unroll 1
      for (int n = static_cast<int>(threadIdx.x) + (blockIdx.x == 0 ? packets : 0); n < last;
           n += static_cast<int>(blockDim.x)) {
        pass(field, f, n < packets ? 0 : 1, n < packets ? n : n - packets, words);
      }
    }
  }

  const residency& kept_;
  persistent_state* state_;
  char* memory_;
  unsigned meetings_ = 0;
  unsigned exchanges_ = 0;
  unsigned turns_ = 0;
};

}  // namespace sluice::detail
#endif
