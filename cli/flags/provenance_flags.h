#pragma once

#include <string>
#include <vector>

#include "base/app/command_line.h"
#include "base/app/labels.h"
#include "proto/farm.pb.h"

namespace gpufarm {

// Where the code of a run or an import came from.
struct ProvenanceFlags {
  std::string commit;
  std::string branch;
  std::vector<std::string> labels;

  void AddTo(Command& command) {
    command.Option("--commit", commit, "The commit that the kernels are from");
    command.Option("--branch", branch, "Keeps the results out of the main line's history");
    command.Option("--label", labels, "Stored with the run; may be repeated").Shown("KEY=VALUE");
  }

  absl::StatusOr<v1::Provenance> Read() const {
    ASSIGN_OR_RETURN(const auto parsed, ParseLabels(labels));
    v1::Provenance provenance;
    provenance.set_commit(commit);
    provenance.set_branch(branch);
    provenance.mutable_labels()->insert(parsed.begin(), parsed.end());
    return provenance;
  }
};

}  // namespace gpufarm
