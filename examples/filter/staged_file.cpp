#include "filter/staged_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "common/errors.hpp"
#include "common/files.hpp"

namespace filter {
namespace {

namespace fs = std::filesystem;

/// Returns 0 once the file is on the disk, or else the error's number.
int flush_to_disk(const fs::path& path) {
  const int file = ::open(path.c_str(), O_WRONLY);
  if (file < 0) return errno;
  const int cause = ::fsync(file) == 0 ? 0 : errno;
  ::close(file);
  return cause;
}

}  // namespace

staged_file::staged_file(std::string path)
    : path_(std::move(path)),
      target_(fs::weakly_canonical(fs::absolute(path_))),
      draft_(target_.string() + ".partial-" + std::to_string(::getpid())) {
  if (fs::exists(target_)) {
    if (!fs::is_regular_file(target_))
      example::refuse("cannot write ", path_, ": this is a folder, a pipe or a device");
    if (::access(target_.c_str(), W_OK) != 0) example::fail_to_write(path_, errno);
  }
  stream_.open(draft_, std::ios::binary);
  check();
}

staged_file::~staged_file() {
  std::error_code absent;
  fs::remove(draft_, absent);
}

void staged_file::check() const {
  if (!stream_) example::fail_to_write(path_, errno);
}

void staged_file::commit() {
  stream_.close();
  check();
  if (const int cause = flush_to_disk(draft_); cause != 0) example::fail_to_write(path_, cause);
  if (fs::exists(target_)) fs::permissions(draft_, fs::status(target_).permissions());
  fs::rename(draft_, target_);
}

}  // namespace filter
