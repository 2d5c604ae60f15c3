#include "model/ptx/parser.h"

#include <charconv>
#include <tuple>

#include "absl/base/casts.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "model/ptx/lexer.h"

namespace gpufarm::model {
namespace {

constexpr size_t kMaxPtxBytes = size_t{32} << 20;
constexpr int kMaxNesting = 64;
constexpr uint64_t kMaxVariableBytes = uint64_t{1} << 32;

std::optional<Operand> ParseLiteral(absl::string_view text) {
  Operand literal;
  int base = text.size() > 1 && text[0] == '0' ? 8 : 10;
  const char prefix = base == 8 ? absl::ascii_tolower(text[1]) : '\0';
  if (prefix == 'x' || prefix == 'f' || prefix == 'd' || prefix == 'b') {
    base = prefix == 'b' ? 2 : 16;
    if (prefix == 'f') literal.kind = Operand::kSingle;
    if (prefix == 'd') literal.kind = Operand::kDouble;
    text.remove_prefix(2);
  } else if (text.find_first_of(".eE") != absl::string_view::npos) {
    double value = 0;
    if (!absl::SimpleAtod(text, &value)) return std::nullopt;
    literal.kind = Operand::kDouble;
    literal.value = absl::bit_cast<uint64_t>(value);
    return literal;
  }
  absl::ConsumeSuffix(&text, "U");
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, literal.value, base);
  if (error != std::errc() || stop != end) return std::nullopt;
  return literal;
}

bool IsLinkage(absl::string_view word) {
  return word == "visible" || word == "extern" || word == "weak" || word == "common";
}

// Keeps the first error and then sees only the end of the file, so that no rule need check.
class PtxParser {
 public:
  explicit PtxParser(absl::string_view text) : lexer_(text) {}

  absl::StatusOr<Module> Parse() && {
    while (!Done()) TopLevel();
    RETURN_IF_ERROR(error_);
    for (auto& [name, function] : module_.functions) BlameCallersOfLibraryCode(function);
    return std::move(module_);
  }

 private:
  using SourceKey = std::tuple<uint64_t, uint64_t, uint64_t>;

  const Token& next() const { return lexer_.next(); }
  bool Done() const { return next().kind == Token::kEnd; }
  bool AtDirective() const { return next().kind == Token::kDirective; }

  void Fail(absl::string_view wanted) {
    if (error_.ok()) {
      error_ = BadInput("malformed PTX, line ", next().line, ": expected ", wanted, ", found ",
                        AtDirective() ? "." : "", next().text.substr(0, 40));
    }
    lexer_ = Lexer("");
  }

  void Expect(char symbol) {
    if (!lexer_.TakeIf(symbol)) Fail(absl::StrCat("'", absl::string_view(&symbol, 1), "'"));
  }

  absl::string_view Word() {
    if (next().kind != Token::kWord) Fail("a name");
    return lexer_.Take().text;
  }

  Operand Number() {
    std::optional<Operand> literal;
    if (next().kind == Token::kNumber) literal = ParseLiteral(next().text);
    if (!literal) Fail("a number");
    lexer_.Take();
    return literal.value_or(Operand());
  }

  void SkipLine(uint32_t line) {
    while (!Done() && next().line == line) lexer_.Take();
  }

  void SkipPast(char symbol) {
    while (!Done() && !lexer_.At(symbol)) lexer_.Take();
    Expect(symbol);
  }

  void TopLevel() {
    if (!AtDirective()) return Fail("a directive");
    const absl::string_view word = next().text;
    if (ParseSpace(word)) {
      for (Variable& variable : Declarations()) module_.variables[variable.name] = variable;
      return;
    }
    const uint32_t line = next().line;
    if (word == "entry" || word == "func") return FunctionDefinition();
    if (word == "section") return SkipPast('}');
    if (word == "pragma" || word == "alias") return SkipPast(';');
    if (!IsLinkage(word) && word != "version" && word != "target" && word != "address_size" &&
        word != "file") {
      return Fail("a function or a variable");
    }
    lexer_.Take();
    if (word == "version") Number();
    if (word == "address_size") module_.address_bits = Number().value;
    if (word == "target") {
      do {
        Word();
      } while (lexer_.TakeIf(','));
    }
    if (word == "file") {
      absl::string_view& name = module_.files[Number().value];
      while (next().kind == Token::kString) name = lexer_.Take().text;
      SkipLine(line);
    }
  }

  // ".shared .align 4 .b8", up to the name.
  Variable Attributes() {
    Variable variable;
    uint32_t elements = 1;
    bool describes_target = false;
    while (AtDirective()) {
      const absl::string_view word = lexer_.Take().text;
      describes_target |= word == "ptr";
      if (word == "align") {
        const uint64_t alignment = std::clamp<uint64_t>(Number().value, 1, 4096);
        if (!describes_target) variable.alignment = alignment;
      } else if (word == "attribute") {
        SkipPast(')');
      } else if (word == "v2" || word == "v4") {
        elements = word[1] - '0';
      } else if (const auto type = ParseType(word)) {
        variable.type = *type;
      } else if (absl::EndsWith(word, "ref") || word == "b128") {
        variable.type = {Type::kUnsigned, 8};
      } else if (const auto space = ParseSpace(word); space && !describes_target) {
        variable.space = *space;
      }
    }
    if (variable.type.bytes == 0) Fail("a type");
    variable.bytes = variable.type.bytes * elements;
    variable.alignment = std::max<uint32_t>(variable.alignment, variable.bytes);
    return variable;
  }

  Variable Declarator(Variable variable) {
    variable.name = Word();
    if (lexer_.TakeIf('<')) {
      variable.numbered = Number().value;
      Expect('>');
    }
    while (lexer_.TakeIf('[')) {
      const uint64_t count = lexer_.At(']') ? 0 : Number().value;
      if (count >= kMaxVariableBytes || count * variable.bytes >= kMaxVariableBytes) {
        Fail("an array of less than 4 GB");
      }
      variable.bytes *= count;
      Expect(']');
    }
    if (lexer_.TakeIf('=')) {
      Flatten(ParseOperand(0), variable.initializer);
      variable.bytes = std::max(variable.bytes, variable.initializer.size() * variable.type.bytes);
    }
    return variable;
  }

  static void Flatten(Operand operand, std::vector<Operand>& leaves) {
    if (operand.kind != Operand::kList) return leaves.push_back(std::move(operand));
    for (Operand& part : operand.parts) Flatten(std::move(part), leaves);
  }

  std::vector<Variable> Declarations() {
    const Variable common = Attributes();
    std::vector<Variable> variables;
    do {
      variables.push_back(Declarator(common));
    } while (lexer_.TakeIf(','));
    Expect(';');
    return variables;
  }

  std::vector<Variable> Parameters() {
    std::vector<Variable> variables;
    if (!lexer_.TakeIf('(') || lexer_.TakeIf(')')) return variables;
    do {
      variables.push_back(Declarator(Attributes()));
    } while (lexer_.TakeIf(','));
    Expect(')');
    return variables;
  }

  void FunctionDefinition() {
    Function function;
    function.is_entry = lexer_.Take().text == "entry";
    function.results = Parameters();
    const absl::string_view name = Word();
    function.parameters = Parameters();
    // Tuning directives, such as ".maxntid 256, 1, 1".
    while (AtDirective() || next().kind == Token::kNumber || lexer_.At(',')) {
      if (lexer_.Take().text == "pragma") SkipPast(';');
    }
    if (lexer_.TakeIf(';')) return;
    Expect('{');
    where_ = {};
    Body(function, -1, 0);
    module_.functions[name] = std::move(function);
  }

  void Body(Function& function, int parent, int depth) {
    if (depth > kMaxNesting) return Fail("less nesting");
    const int scope = static_cast<int>(function.scopes.size());
    function.scopes.emplace_back().parent = parent;
    while (!Done() && !lexer_.At('}')) {
      if (lexer_.TakeIf('{')) {
        Body(function, scope, depth + 1);
      } else if (AtDirective()) {
        BodyDirective(function, scope);
      } else if (!lexer_.TakeIf(';')) {
        StatementOrLabel(function, scope);
      }
    }
    Expect('}');
  }

  void BodyDirective(Function& function, int scope) {
    if (next().text == "loc") return SourceLocation();
    if (next().text == "pragma") {
      lexer_.Take();
      if (next().text == "nounroll") function.statements.emplace_back().opcode = "nounroll";
      return SkipPast(';');
    }
    for (Variable& variable : Declarations()) {
      function.scopes[scope].variables[variable.name] = variable;
    }
  }

  // ".loc 2 107 3, function_name f, inlined_at 1 6 3".
  void SourceLocation() {
    const uint32_t line = lexer_.Take().line;
    const auto position = [this] {
      return SourceKey{Number().value, Number().value, Number().value};
    };
    const SourceKey here = position();
    SourceKey outermost = here;
    while (!Done() && next().line == line) {
      if (lexer_.Take().text != "inlined_at") continue;
      outermost = position();
      if (const auto known = outermost_.find(outermost); known != outermost_.end()) {
        outermost = known->second;
      }
    }
    outermost_[here] = outermost;
    // An inlined function of the kernel's own file keeps its line; a header's takes the call's.
    const SourceKey& blamed = std::get<0>(outermost) == std::get<0>(here) ? here : outermost;
    if (std::get<1>(blamed) == 0) return;
    where_.file = std::get<0>(blamed);
    where_.line = std::get<1>(blamed);
  }

  // Clang does not say where code was inlined, so the line before stands for a header's.
  static void BlameCallersOfLibraryCode(Function& function) {
    Location own;
    for (Statement& statement : function.statements) {
      Location& where = statement.where;
      if (where.line != 0 && (own.line == 0 || where.file == own.file)) own = where;
      where = {where.ptx_line, own.file, own.line};
    }
  }

  void StatementOrLabel(Function& function, int scope) {
    Statement statement;
    statement.scope = scope;
    statement.where = {next().line, where_.file, where_.line};
    if (lexer_.TakeIf('@')) {
      statement.guard.emplace().kind = Operand::kName;
      statement.guard->negated = lexer_.TakeIf('!');
      statement.guard->name = Word();
    }
    statement.opcode = Word();
    if (lexer_.TakeIf(':')) return Label(function, scope, statement.opcode);
    while (AtDirective()) statement.modifiers.push_back(lexer_.Take().text);
    statement.operands = OperandsUntil(';', 0);
    function.statements.push_back(std::move(statement));
  }

  void Label(Function& function, int scope, absl::string_view name) {
    if (AtDirective() && next().text == "branchtargets") {
      lexer_.Take();
      function.scopes[scope].branch_tables[name] = OperandsUntil(';', 0);
    } else if (AtDirective() && absl::StartsWith(next().text, "call")) {
      SkipPast(';');
    } else {
      function.scopes[scope].labels[name] = function.statements.size();
    }
  }

  std::vector<Operand> OperandsUntil(char close, int depth) {
    std::vector<Operand> operands;
    if (lexer_.TakeIf(close)) return operands;
    do {
      operands.push_back(ParseOperand(depth));
      if (!lexer_.TakeIf('|')) continue;
      Operand pair;
      pair.kind = Operand::kList;
      pair.parts = {std::move(operands.back()), ParseOperand(depth)};
      operands.back() = std::move(pair);
    } while (lexer_.TakeIf(','));
    Expect(close);
    return operands;
  }

  Operand SignedNumber() {
    const bool negative = lexer_.TakeIf('-');
    Operand number = Number();
    if (!negative) return number;
    if (number.kind == Operand::kInteger) number.value = -number.value;
    if (number.kind == Operand::kSingle) number.value ^= uint64_t{1} << 31;
    if (number.kind == Operand::kDouble) number.value ^= uint64_t{1} << 63;
    return number;
  }

  Operand ParseOperand(int depth) {
    if (depth > kMaxNesting) Fail("less nesting");
    Operand operand;
    for (const char* brackets : {"[]", "{}", "()"}) {
      if (!lexer_.TakeIf(brackets[0])) continue;
      operand.kind = brackets[0] == '[' ? Operand::kAddress : Operand::kList;
      operand.parts = OperandsUntil(brackets[1], depth + 1);
      return operand;
    }
    if (next().kind == Token::kNumber || lexer_.At('-')) {
      operand = SignedNumber();
    } else {
      operand.kind = Operand::kName;
      operand.negated = lexer_.TakeIf('!');
      operand.name = Word();
      if (operand.name == "generic" && lexer_.TakeIf('(')) {
        operand.selector = std::exchange(operand.name, Word());
        Expect(')');
      }
      if (AtDirective()) operand.selector = lexer_.Take().text;
    }
    while (lexer_.TakeIf('+') || lexer_.At('-')) operand.value += SignedNumber().value;
    return operand;
  }

  Lexer lexer_;
  Module module_;
  absl::Status error_;
  Location where_;
  std::map<SourceKey, SourceKey> outermost_;
};

}  // namespace

absl::StatusOr<Module> ParsePtx(absl::string_view text) {
  if (text.size() > kMaxPtxBytes) {
    return absl::ResourceExhaustedError("the PTX is larger than the model's limit of 32 MB");
  }
  return PtxParser(text).Parse();
}

}  // namespace gpufarm::model
