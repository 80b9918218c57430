#include "process/copies.hpp"

#include <link.h>
#include <pthread.h>

#include <cstring>
#include <memory>
#include <span>

#include "process/modules.hpp"

namespace sluice::detail {

/// One for the process, made by the first copy that is used. Later releases may only add at its end.
struct common_state {  // NOLINT(misc-use-internal-linkage): a pointer to it has external linkage
  std::size_t bytes = sizeof(common_state);
  pthread_key_t recording_copy{};
  std::atomic<int> recordings = 0;
  std::mutex fftw;
};

}  // namespace sluice::detail

// Copies need share no symbol. Each has an ELF note, which the loader lists, with the distance to its pointer.
extern "C" {
// NOLINTNEXTLINE(misc-use-internal-linkage): the assembler names it
[[gnu::used]] SLUICE_DETAIL_HIDDEN constinit std::atomic<sluice::detail::common_state*> sluice_common_state = nullptr;
}
asm(R"(.pushsection .note.sluice, "a", %note
       .balign 4
       .long 7, 4, 1
       .asciz "Sluice"
       .balign 4
       .long sluice_common_state - .
       .popsection)");

namespace sluice::detail {

namespace {

common_state* state_noted_in(const dl_phdr_info& object, const ElfW(Phdr) & notes) {
  constexpr std::string_view name{"Sluice\0", 7};
  const auto padded = [&](std::size_t bytes) {
    return round_up(static_cast<index_t>(bytes), greatest(static_cast<index_t>(notes.p_align), 4));
  };
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives a number
  const auto* next = reinterpret_cast<const char*>(object.dlpi_addr + notes.p_vaddr);
  for (const char* end = next + notes.p_memsz; next + sizeof(ElfW(Nhdr)) <= end;) {
    const auto& header = *reinterpret_cast<const ElfW(Nhdr)*>(next);
    const char* contents = next + padded(sizeof header + header.n_namesz);
    if (header.n_type == 1 && std::string_view(next + sizeof header, header.n_namesz) == name) {
      const std::int32_t distance = *reinterpret_cast<const std::int32_t*>(contents);
      return *reinterpret_cast<const std::atomic<common_state*>*>(contents + distance);
    }
    next = contents + padded(header.n_descsz);
  }
  return nullptr;
}

int adopt_state_of(dl_phdr_info* object, std::size_t /*size*/, void* /*unused*/) {
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (common_state* found = segment.p_type == PT_NOTE ? state_noted_in(*object, segment) : nullptr) {
      sluice_common_state = found;
      return 1;
    }
  }
  return 0;
}

// The loader's lock is held during a walk, so the outer one keeps two copies from both making a state.
void find_or_make_state(std::unique_ptr<common_state> spare) {
  const auto once = [](dl_phdr_info* /*object*/, std::size_t /*size*/, void* given) {
    if (dl_iterate_phdr(adopt_state_of, nullptr) != 0) return 1;
    common_state* made = static_cast<decltype(spare)*>(given)->release();
    pthread_key_create(&made->recording_copy, nullptr);
    sluice_common_state = made;
    return 1;
  };
  dl_iterate_phdr(once, &spare);
}

common_state& common() {
  put_copy_to_use();
  return *sluice_common_state;
}

}  // namespace

void put_copy_to_use() {
  if (sluice_common_state.load(std::memory_order_acquire) != nullptr) return;
  keep_loaded(&sluice_common_state);
  find_or_make_state(std::make_unique<common_state>());
}

bool is_another_copy_recording(const library_copy& own) {
  const common_state& state = *sluice_common_state.load(std::memory_order_relaxed);
  if (state.recordings.load(std::memory_order_relaxed) == 0) return false;
  const void* recording = pthread_getspecific(state.recording_copy);
  return recording != nullptr && recording != &own;
}

recording_notice::recording_notice(const library_copy& own) : outer_(pthread_getspecific(common().recording_copy)) {
  pthread_setspecific(common().recording_copy, &own);
  ++common().recordings;
}

recording_notice::~recording_notice() {
  --common().recordings;
  pthread_setspecific(common().recording_copy, outer_);
}

std::mutex& fftw_mutex() { return common().fftw; }

}  // namespace sluice::detail
