// Floating-point arithmetic. The hardware's approximations are computed to full precision.
#include <cmath>

#include "model/ops/float_steps.h"
#include "model/ops/lanes.h"

namespace gpufarm::model {
namespace {

struct FloatOperation {
  Handler handler = nullptr;
  size_t inputs = 0;
};

template <typename T>
struct Real {
  static T Add(T a, T b) { return a + b; }
  static T Subtract(T a, T b) { return a - b; }
  static T Multiply(T a, T b) { return a * b; }
  static T Fused(T a, T b, T c) { return std::fma(a, b, c); }
  static T Divide(T a, T b) { return a / b; }
  static T Negate(T a) { return -a; }
  static T Absolute(T a) { return std::fabs(a); }
  static T Minimum(T a, T b) { return b < a || std::isnan(a) ? b : a; }
  static T Maximum(T a, T b) { return b > a || std::isnan(a) ? b : a; }
  static T SignOnto(T sign, T value) { return std::copysign(value, sign); }
  static T Reciprocal(T a) { return 1 / a; }
  static T Root(T a) { return std::sqrt(a); }
  static T ReciprocalRoot(T a) { return static_cast<T>(1 / std::sqrt(double{a})); }
  static T Sine(T a) { return std::sin(a); }
  static T Cosine(T a) { return std::cos(a); }
  static T Log2(T a) { return std::log2(a); }
  static T Exp2(T a) { return std::exp2(a); }
  static T Tanh(T a) { return std::tanh(a); }

  static FloatOperation Named(absl::string_view opcode) {
    if (opcode == "add") return {Vectorized<Add>(), 2};
    if (opcode == "sub") return {Vectorized<Subtract>(), 2};
    if (opcode == "mul") return {Vectorized<Multiply>(), 2};
    if (opcode == "fma" || opcode == "mad") return {Vectorized<Fused>(), 3};
    if (opcode == "div") return {Vectorized<Divide>(), 2};
    if (opcode == "neg") return {Vectorized<Negate>(), 1};
    if (opcode == "abs") return {Vectorized<Absolute>(), 1};
    if (opcode == "min") return {Vectorized<Minimum>(), 2};
    if (opcode == "max") return {Vectorized<Maximum>(), 2};
    if (opcode == "copysign") return {Lanewise<SignOnto>, 2};
    if (opcode == "rcp") return {Lanewise<Reciprocal>, 1};
    if (opcode == "sqrt") return {Lanewise<Root>, 1};
    if (opcode == "rsqrt") return {Lanewise<ReciprocalRoot>, 1};
    if (opcode == "sin") return {Lanewise<Sine>, 1};
    if (opcode == "cos") return {Lanewise<Cosine>, 1};
    if (opcode == "lg2") return {Lanewise<Log2>, 1};
    if (opcode == "ex2") return {Lanewise<Exp2>, 1};
    if (opcode == "tanh") return {Lanewise<Tanh>, 1};
    return {};
  }
};

}  // namespace

bool DecodeFloat(Emitter& e) {
  const Instruction& instruction = e.instruction();
  const Type type = instruction.type;
  if (!type.real() || type.bytes != instruction.source_type.bytes) return false;
  const bool wide = type.wide() || type.half();
  const FloatOperation operation =
      wide ? Real<double>::Named(instruction.opcode) : Real<float>::Named(instruction.opcode);
  if (operation.handler == nullptr || instruction.inputs.size() > operation.inputs) return false;

  const auto compute = [&](int part) {
    Row in[3] = {};
    for (size_t i = 0; i < operation.inputs; ++i) {
      in[i] = type.half() ? WidenHalf(e, e.In(i, type), type, part) : e.In(i, type);
    }
    const Row row =
        ApplyClamps(e, ComputeRounded(e, operation.handler, {in[0], in[1], in[2]}), wide);
    return type.half() ? NarrowToHalf(e, row, type) : row;
  };
  const Row first = compute(0);
  e.Assign(0, type, type.paired ? JoinHalves(e, first, compute(1)) : first);
  return true;
}

}  // namespace gpufarm::model
