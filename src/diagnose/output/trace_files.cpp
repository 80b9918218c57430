#include "diagnose/output/trace_files.hpp"

#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <system_error>

#include "base/site.hpp"
#include "diagnose/output/formats.hpp"

namespace sluice::detail {

namespace {

std::string write_failure(const std::string& path, int code) {
  return "the trace '" + printable(path) + "' cannot be written: " + std::generic_category().message(code);
}

/// Writes the text beside `path`, and with `replaces` puts it in its place. Returns an `errno`.
int write_beside(const std::string& path, const std::string& text, bool replaces) {
  static std::atomic<unsigned> drafts = 0;
  const std::string draft = path + "." + std::to_string(getpid()) + "." + std::to_string(++drafts) + ".part";
  std::FILE* out = std::fopen(draft.c_str(), "wxe");
  if (out == nullptr) return errno;
  int code = std::fwrite(text.data(), 1, text.size(), out) == text.size() ? 0 : errno;
  if (std::fclose(out) != 0) code = errno;
  if (code == 0 && replaces && std::rename(draft.c_str(), path.c_str()) != 0) code = errno;
  if (code != 0 || !replaces) std::remove(draft.c_str());
  return code;
}

}  // namespace

std::vector<std::string> trace_files::split(std::string_view list) {
  std::vector<std::string> names;
  for (std::size_t at = 0; !list.empty() && at <= list.size();) {
    const std::size_t end = std::min(list.find(',', at), list.size());
    names.emplace_back(list.substr(at, end - at));
    at = end + 1;
  }
  return names;
}

trace_files::trace_files(std::string_view list) {
  const site at("runtime", {});
  for (std::string name : split(list)) {
    for (std::size_t mark = 0; (mark = name.find("%p")) != std::string::npos;) {
      name.replace(mark, 2, std::to_string(getpid()));
    }
    file made{.path = {}, .render = nullptr};
    if (name.ends_with(".json")) made.render = &perfetto_trace;
    if (name.ends_with(".svg")) made.render = &timeline_picture;
    if (name.ends_with(".dot")) made.render = &folded_graph;
    if (made.render == nullptr)
      reject_text(at, "the trace '" + printable(name) + "' does not end in .json, .svg or .dot");
    // The program may change its folder before the trace is written.
    std::error_code problem;
    made.path = std::filesystem::absolute(name, problem);
    int code = problem ? problem.value() : write_beside(made.path, {}, false);
    if (code == 0 && std::filesystem::is_directory(made.path, problem)) code = EISDIR;
    if (code != 0) reject_text(at, write_failure(name, code));
    files_.push_back(std::move(made));
  }
}

void trace_files::write(const profile& run) {
  const std::scoped_lock lock(mutex_);
  std::string first_failure;
  for (const file& each : files_) {
    const int code = write_beside(each.path, each.render(run), true);
    if (code != 0 && first_failure.empty()) first_failure = write_failure(each.path, code);
  }
  if (!first_failure.empty()) throw error(first_failure);
}

}  // namespace sluice::detail
