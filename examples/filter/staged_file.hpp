#pragma once

#include <filesystem>
#include <fstream>

namespace filter {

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
