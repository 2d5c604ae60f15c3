#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/files.h"
#include "kernels/data/data_file.h"
#include "proto/suite.pb.h"

namespace gpufarm {

// Refuses a file that is not inside `root`, links followed. An empty `root` holds everything.
absl::Status CheckInside(const fs::path& root, const fs::path& file);

// Gathers the files that a suite names into its bundle, each once.
class SuiteFiles {
 public:
  SuiteFiles(fs::path suite_folder, fs::path root, v1::Bundle& bundle)
      : folder_(std::move(suite_folder)), root_(std::move(root)), bundle_(bundle) {}

  const fs::path& folder() const { return folder_; }
  const fs::path& root() const { return root_; }

  // Returns the key in Bundle.files of `path`, which is relative to the suite.
  absl::StatusOr<std::string> Add(const std::string& path);
  const std::string& Content(const std::string& key) const { return bundle_.files().at(key); }

  // The same for a file whose bytes are the elements of `buffer`. One in a format that only looks
  // like that, such as a table of text, is refused.
  absl::StatusOr<std::string> AddRaw(const std::string& path, const v1::Buffer& buffer);

  // The content of a .npy or PNG file; null for any other. Nothing is added to the bundle yet.
  absl::StatusOr<const DataFile*> Decode(const std::string& path);
  // Returns the key of such a file's elements, as `type` and with a picture in `channels`.
  absl::StatusOr<std::string> AddDecoded(const std::string& path, v1::Element::Type type,
                                         int64_t channels);

  // Returns the key of the text to compile for the source `key`: every #include that is found
  // beside its includer or in `include_dirs` is inlined. Others are left to the compiler.
  absl::StatusOr<std::string> AddInlined(const std::string& key,
                                         const std::vector<std::string>& include_dirs);

 private:
  absl::Status Store(const std::string& key, std::string content);
  std::string Resolve(const std::string& name, const std::vector<std::string>& folders) const;
  absl::Status Inline(const std::string& key, const std::vector<std::string>& include_dirs,
                      std::vector<std::string>& includers, std::string& text);

  fs::path folder_;
  fs::path root_;
  v1::Bundle& bundle_;
  uint64_t total_bytes_ = 0;
  std::map<std::string, DataFile> decoded_;
  uint64_t decoded_bytes_ = 0;
};

}  // namespace gpufarm
