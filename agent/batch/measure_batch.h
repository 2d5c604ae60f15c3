#pragma once

#include "agent/board.h"
#include "agent/discovery/gpu.h"

namespace gpufarm {

// Board::Measure, on a GPU that has been found. Every case is timed first. Counters then come from
// the profiler that the options name, or else from the first of the GPU's that works; a case that
// gets none keeps its timings and has a note, which starts with kNoCountersNote.
absl::Status MeasureBatch(const Gpu& gpu, const Batch& batch, const StopFlag& stop,
                          const CaseSink& sink);

}  // namespace gpufarm
