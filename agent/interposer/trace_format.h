#pragma once

// All that the agent and the library that it loads into users' programs know of each other.
//
// Each process appends whole lines to the trace. A line is a letter, the process's id and more:
//
//   S PID API                   it has started to use "cuda" or "opencl"
//   K PID ID SYMBOL             names a kernel, before its first launch
//   L PID ID GX GY GZ BX BY BZ REGISTERS SHARED_BYTES NANOSECONDS
//                               a launch; with a block of 0 0 0 the driver chose it, and the grid
//                               counts threads
//   C PID VALUE NAME            a counter of the launch on the line before
//   P PID TEXT                  a problem
//   E PID API                   it has ended, and left no launch out

namespace gpufarm {

inline constexpr const char* kInterposerLibrary = "libgpufarm-interposer.so";

inline constexpr const char* kTraceFileVariable = "GPUFARM_TRACE";
// The CUPTI that traces CUDA's launches.
inline constexpr const char* kTraceCuptiVariable = "GPUFARM_TRACE_CUPTI";
// "ORDINAL MODEL": the only OpenCL device to show, among those of that model.
inline constexpr const char* kTraceDeviceVariable = "GPUFARM_TRACE_DEVICE";
// How many OpenCL launches of each kernel and geometry to count. Only those are traced then.
inline constexpr const char* kTraceCountVariable = "GPUFARM_TRACE_COUNT";
// The plug-in that counts them. Without one, DRM's fdinfo does.
inline constexpr const char* kTracePluginVariable = "GPUFARM_TRACE_PLUGIN";

}  // namespace gpufarm
