#pragma once

#include <absl/status/status.h>
#include <absl/strings/str_cat.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace tumble::client {

// Writes a layer in OpenUSD's text format, and passes it on a few megabytes at a time. After an error it drops the
// rest.
class UsdLayer {
 public:
  using Sink = std::function<absl::Status(std::string_view text)>;

  // With `in_parts`, each text that `sink` gets is a layer of its own. Merged in order, they give the whole.
  UsdLayer(Sink sink, bool in_parts) : sink_(std::move(sink)), in_parts_(in_parts) {}

  // Call this first. Each of `lines` is one piece of the layer's metadata.
  void Begin(const std::vector<std::string>& lines);

  // Opens a prim within the current one. `head` is its specifier and any type, such as "def Xform".
  void Open(const std::string& head, const std::string& name, const std::string& metadata = "");

  // Opens the time samples of an attribute. `declaration` is its type and its name.
  void OpenSamples(const std::string& declaration);
  void Sample(double time_code, const std::string& value);

  // Closes a prim, or time samples.
  void Close();

  template <class... Pieces>
  void Line(const Pieces&... pieces) {
    text_.append(4 * open_.size(), ' ');
    absl::StrAppend(&text_, pieces..., "\n");
  }

  const std::string& path() const { return path_; }  // That of the current prim, or empty outside all prims.
  bool ok() const { return status_.ok(); }
  void Fail(const absl::Status& status) { status_.Update(status); }

  absl::Status Finish();

 private:
  struct Scope {
    std::string reopening;  // What starts it again in the next part.
    std::size_t outer_path_size;
  };

  void PassOnIfFull();

  Sink sink_;
  bool in_parts_;
  absl::Status status_;
  std::string text_;
  std::string path_;
  std::vector<Scope> open_;
};

}  // namespace tumble::client
