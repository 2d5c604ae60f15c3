#include "coordinator/versions.h"

#include "base/app/digest.h"
#include "base/status.h"
#include "kernels/case_layout.h"
#include "proto/json.h"
#include "proto/parts.h"
#include "store/results/runs.h"

namespace gpufarm {

std::vector<std::string> CaseFingerprints(const v1::Bundle& bundle) {
  std::map<std::string, std::string> file_hashes;
  for (const auto& [key, content] : bundle.files()) file_hashes[key] = Sha256(content);
  for (const auto& [key, stored] : bundle.stored_files()) file_hashes[key] = stored.hash();
  std::vector<std::string> program_hashes;
  for (v1::Program program : bundle.programs()) {
    program.clear_entries();
    if (program.has_packed()) program.mutable_packed()->clear_symbols();
    for (v1::DeviceCode& code : *program.mutable_shipped()) code.set_file(file_hashes[code.file()]);
    program_hashes.push_back(Sha256(SerializeStably(program) + file_hashes[program.text()]));
  }
  std::vector<std::string> folder_hashes;
  for (v1::CommandFolder folder : bundle.folders()) {
    for (auto& file : *folder.mutable_files()) file.set_key(file_hashes[file.key()]);
    folder_hashes.push_back(Sha256(SerializeStably(folder)));
  }
  std::vector<std::string> fingerprints;
  for (v1::CaseSpec spec : bundle.cases()) {
    if (spec.has_command()) {
      const std::string files =
          spec.command().has_folder() ? folder_hashes[spec.command().folder()] : "";
      spec.mutable_command()->clear_folder();
      fingerprints.push_back(Sha256(files + SerializeStably(spec)));
      continue;
    }
    std::string parts;
    for (v1::Launch* launch : MutableLaunches(spec)) {
      parts += program_hashes[launch->program()];
      launch->clear_program();
    }
    for (const v1::Buffer& buffer : spec.buffers()) parts += file_hashes[buffer.file()];
    for (const v1::Argument& argument : spec.launch().args())
      parts += file_hashes[argument.buffer().file()];
    fingerprints.push_back(Sha256(parts + SerializeStably(spec)));
  }
  return fingerprints;
}

std::string CaseIdentity(const v1::Case& id) {
  v1::Case identity;
  identity.set_kernel(id.kernel());
  *identity.mutable_params() = id.params();
  return SerializeStably(identity);
}

absl::StatusOr<Version> Version::Load(const Call& call, const std::string& bundle_hash) {
  Version version;
  version.hash_ = bundle_hash;
  ASSIGN_OR_RETURN(version.bundle_, call.farm.bundles.Get(call.tx, bundle_hash));
  uint32_t index = 0;
  for (std::string& fingerprint : CaseFingerprints(*version.bundle_)) {
    version.entries_[CaseIdentity(version.bundle_->cases(static_cast<int>(index)).id())] = {
        index, std::move(fingerprint)};
    ++index;
  }
  return version;
}

const Version::Entry* Version::Find(const v1::Case& id) const {
  const auto found = entries_.find(CaseIdentity(WholeCase(id)));
  return found == entries_.end() ? nullptr : &found->second;
}

bool Version::HasSameCode(const Version& other, const v1::Case& id) const {
  const Entry* mine = Find(id);
  const Entry* theirs = other.Find(id);
  return mine != nullptr && theirs != nullptr && mine->fingerprint == theirs->fingerprint;
}

absl::StatusOr<const RunVersion*> RunVersions::Of(int64_t run_id) {
  if (loaded_.count(run_id) == 0) {
    ASSIGN_OR_RETURN(v1::Run run, LoadRun(call_.tx, run_id));
    ASSIGN_OR_RETURN(Version version, Version::Load(call_, run.bundle()));
    loaded_.emplace(run_id, RunVersion{std::move(run), std::move(version)});
  }
  return &loaded_.at(run_id);
}

}  // namespace gpufarm
