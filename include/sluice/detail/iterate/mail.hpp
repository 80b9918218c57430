// Words that one block of a kernel sends to another. Each packet bears a tag that says when it was sent, so it takes
// one trip through the cache, where data, a fence and a flag would take three.
#pragma once

#include <sluice/detail/iterate/barrier.hpp>

namespace sluice::detail {

inline constexpr int words_in_a_packet = 3;

struct alignas(16) packet {
  unsigned words[words_in_a_packet];
  unsigned tag;
};

SLUICE_FN constexpr int words_for(index_t bytes) { return static_cast<int>((bytes + 3) / 4); }
SLUICE_FN constexpr int packets_for(int words) { return (words + words_in_a_packet - 1) / words_in_a_packet; }

#ifdef __CUDACC__
/// All of a packet arrives at once.
__device__ inline void put(packet* mailbox, const packet& sent) {
  asm volatile(
      "{.reg .b64 a, b; .reg .b128 v; mov.b64 a, {%1, %2}; mov.b64 b, {%3, %4}; mov.b128 v, {a, b};"
      " st.relaxed.gpu.global.b128 [%0], v;}" ::"l"(mailbox),
      "r"(sent.words[0]), "r"(sent.words[1]), "r"(sent.words[2]), "r"(sent.tag)
      : "memory");
}

__device__ inline packet peek(const packet* mailbox) {
  packet found{};  // NOLINT(misc-const-correctness): the assembler writes it
  asm volatile(
      "{.reg .b64 a, b; .reg .b128 v; ld.relaxed.gpu.global.b128 v, [%4]; mov.b128 {a, b}, v;"
      " mov.b64 {%0, %1}, a; mov.b64 {%2, %3}, b;}"
      : "=r"(found.words[0]), "=r"(found.words[1]), "=r"(found.words[2]), "=r"(found.tag)
      : "l"(mailbox)
      : "memory");
  return found;
}

/// Packet `number` of a message of `count` words.
__device__ inline void send(packet* mailbox, int number, unsigned tag, const unsigned* words, int count) {
  packet sent{.words = {}, .tag = tag};
#pragma unroll
  for (int k = 0; k < words_in_a_packet; ++k) {
    if (number * words_in_a_packet + k < count) sent.words[k] = words[number * words_in_a_packet + k];
  }
  put(mailbox + number, sent);
}

__device__ inline void unpack(const packet& found, int number, unsigned* words, int count) {
#pragma unroll
  for (int k = 0; k < words_in_a_packet; ++k) {
    if (number * words_in_a_packet + k < count) words[number * words_in_a_packet + k] = found.words[k];
  }
}

__device__ inline void receive(const packet* mailbox, int number, unsigned tag, unsigned* words, int count) {
  packet found = peek(mailbox + number);
#pragma unroll 1
  for (unsigned polls = 0; found.tag != tag; ++polls) {
    if (polls == most_polls) __trap();
    found = peek(mailbox + number);
  }
  unpack(found, number, words, count);
}
#endif

}  // namespace sluice::detail
