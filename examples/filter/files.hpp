// Reading and writing files, with errors that name them.
#pragma once

#include <filesystem>
#include <fstream>

#include "filter/samples.hpp"

namespace filter {

/// In bytes. Throws unless it is a regular file, as a pipe cannot be read twice.
[[nodiscard]] index_t size_of(const std::string& path);

[[nodiscard]] std::ifstream open_bytes(const std::string& path);

/// Whether both paths lead to one file, which need not exist yet.
[[nodiscard]] bool is_same_file(const std::string& first, const std::string& second);

/// Is written under another name in the same folder. Until `commit`, what is at the path stays as it was.
class staged_file {
 public:
  explicit staged_file(std::string path);
  staged_file(const staged_file&) = delete;
  staged_file& operator=(const staged_file&) = delete;
  ~staged_file();

  [[nodiscard]] std::ostream& stream() { return stream_; }
  /// Throws if a write has failed. The cause comes from this thread's `errno`.
  void check() const;
  void commit();

 private:
  std::string path_;
  std::filesystem::path target_;  ///< Beyond any symbolic links
  std::filesystem::path draft_;
  std::ofstream stream_;
};

}  // namespace filter
