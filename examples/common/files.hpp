// Reading and writing files, with errors that name them.
#pragma once

#include <fstream>
#include <string>

namespace example {

[[nodiscard]] std::ifstream open_bytes(const std::string& path);

/// Whether both paths lead to one file, which need not exist yet.
[[nodiscard]] bool is_same_file(const std::string& first, const std::string& second);

/// `cause` is a value of `errno`.
[[noreturn]] void fail_to_write(const std::string& path, int cause);

void save(const std::string& path, const std::string& text);

}  // namespace example
