#include "filter/text.hpp"

#include "table/column_reader.hpp"

namespace filter {
namespace {

using column_ptr = std::shared_ptr<example::column_reader>;

index_t read_column(const column_ptr& column, std::span<double> samples) {
  std::size_t count = 0;
  while (count < samples.size() && column->next()) {
    const std::optional<double> value = column->value();
    if (!value || !is_sample(*value)) column->refuse_value(sample_rule);
    samples[count++] = *value;
  }
  return static_cast<index_t>(count);
}

class column_rewriter final : public rewriter {
 public:
  column_rewriter(std::string path, column_ptr old, std::ostream& out)
      : path_(std::move(path)), old_(std::move(old)), out_(out) {}

  void write(std::span<const double> samples) override {
    for (const double value : samples) {
      if (!old_->next(&out_)) refuse_changed(path_);
      old_->write_with(value, out_);
    }
  }

  index_t finish() override {
    if (old_->next(&out_)) refuse_changed(path_);
    return 0;
  }

 private:
  std::string path_;
  column_ptr old_;
  std::ostream& out_;
};

}  // namespace

channel text_channel(const std::string& path, double rate, example::table_format format, index_t column) {
  const auto open = [=] {
    return std::make_shared<example::column_reader>(path, format, static_cast<std::size_t>(column));
  };
  const column_ptr start = open();
  start->next();
  return {.name = path,
          .rate = rate,
          .open = [=] { return std::bind_front(read_column, open()); },
          .rewrite = [=](std::ostream& out) { return std::make_unique<column_rewriter>(path, open(), out); },
          .heading_line = static_cast<index_t>(start->heading_line())};
}

}  // namespace filter
