#include "common/files.hpp"

#include <cerrno>
#include <filesystem>

#include "common/errors.hpp"

namespace example {

std::ifstream open_bytes(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse(path, ": ", std::generic_category().message(errno));
  if (std::filesystem::is_directory(path)) refuse(path, ": this is a folder, not a file");
  return file;
}

bool is_same_file(const std::string& first, const std::string& second) {
  std::error_code absent;
  const auto resolved = [&](const std::string& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path, absent), absent);  // Empty for a pipe
  };
  return std::filesystem::equivalent(first, second, absent) ||
         (!resolved(first).empty() && resolved(first) == resolved(second));
}

void fail_to_write(const std::string& path, int cause) {
  throw std::system_error(cause, std::generic_category(), "cannot write " + path);
}

void save(const std::string& path, const std::string& text) {
  std::ofstream file(path);
  file << text;
  file.close();
  if (!file) fail_to_write(path, errno);
}

}  // namespace example
