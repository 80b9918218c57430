#include "filter/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace filter {
namespace {

namespace fs = std::filesystem;

fs::path resolved(const std::string& path) { return fs::weakly_canonical(fs::absolute(path)); }

[[noreturn]] void fail_to_write(const std::string& path, int cause) {
  throw std::system_error(cause, std::generic_category(), "cannot write " + path);
}

/// Returns 0 once the file is on the disk, or else the error's number.
int flush_to_disk(const fs::path& path) {
  const int file = ::open(path.c_str(), O_WRONLY);
  if (file < 0) return errno;
  const int cause = ::fsync(file) == 0 ? 0 : errno;
  ::close(file);
  return cause;
}

}  // namespace

index_t size_of(const std::string& path) {
  std::error_code failure;
  const fs::file_status status = fs::status(path, failure);
  if (failure) refuse(path, ": ", failure.message());
  if (!fs::is_regular_file(status)) refuse(path, ": this is a folder, a pipe or a device, not a file");
  return static_cast<index_t>(fs::file_size(path));
}

std::ifstream open_bytes(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse(path, ": ", std::generic_category().message(errno));
  return file;
}

bool is_same_file(const std::string& first, const std::string& second) {
  std::error_code absent;
  return fs::equivalent(first, second, absent) || resolved(first) == resolved(second);
}

staged_file::staged_file(std::string path)
    : path_(std::move(path)),
      target_(resolved(path_)),
      draft_(target_.string() + ".partial-" + std::to_string(::getpid())) {
  if (fs::exists(target_)) {
    if (!fs::is_regular_file(target_)) refuse("cannot write ", path_, ": this is a folder, a pipe or a device");
    if (::access(target_.c_str(), W_OK) != 0) fail_to_write(path_, errno);
  }
  stream_.open(draft_, std::ios::binary);
  check();
}

staged_file::~staged_file() {
  std::error_code absent;
  fs::remove(draft_, absent);
}

void staged_file::check() const {
  if (!stream_) fail_to_write(path_, errno);
}

void staged_file::commit() {
  stream_.close();
  check();
  if (const int cause = flush_to_disk(draft_); cause != 0) fail_to_write(path_, cause);
  if (fs::exists(target_)) fs::permissions(draft_, fs::status(target_).permissions());
  fs::rename(draft_, target_);
}

}  // namespace filter
