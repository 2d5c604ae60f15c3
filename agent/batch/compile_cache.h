#pragma once

#include <cstdint>
#include <map>

#include "agent/board.h"
#include "agent/discovery/gpu.h"

namespace gpufarm {

// Carries what NVRTC and ptxas made from one batch to later ones, by the content of the program and
// the tools that built it. Only the agent touches the cache, and a failure costs only a compile.
class CompileCache {
 public:
  // Puts what it has of the batch's programs into `folder`, where the runner looks first.
  CompileCache(const Gpu& gpu, const Batch& batch, const v1::Bundle& bundle, fs::path folder);

  // Takes in what the runner had to compile.
  void KeepNew() const;

 private:
  const fs::path folder_;
  // By index: where a program's files go, less their extension.
  std::map<uint32_t, fs::path> missing_;
};

}  // namespace gpufarm
