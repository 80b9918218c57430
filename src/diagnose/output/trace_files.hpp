#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::detail {

struct profile;

/// Where a runtime's traces go.
class trace_files {
 public:
  /// The names between commas.
  static std::vector<std::string> split(std::string_view list);

  /// Throws unless each file has a known ending and can be written. Changes no file.
  explicit trace_files(std::string_view list);

  [[nodiscard]] bool empty() const { return files_.empty(); }
  /// Each file is replaced whole or not at all. Any thread may call.
  void write(const profile& run);

 private:
  struct file {
    std::string path;
    std::string (*render)(const profile&);
  };

  std::vector<file> files_;
  std::mutex mutex_;
};

}  // namespace sluice::detail
