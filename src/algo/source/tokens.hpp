#pragma once

#include <string_view>
#include <vector>

// What can be told of OpenCL C without compiling it.

namespace ringlet::algo::detail {

using Tokens = std::vector<std::string_view>;

/// The words, numbers and single signs of `code`, without its comments.
Tokens tokens_of(std::string_view code);

/// Whether a token is a name or a keyword.
bool is_word(std::string_view token);

/// Whether there is a `name[i]`.
bool indexes(const Tokens& tokens, std::string_view name);

/// Whether an element is named by arithmetic that gives another for each `i`, as in
/// `name[n - 1 - i]`, `name[(int)i]` or `*(name + i)`.
bool strides(const Tokens& tokens, std::string_view name);

/// Whether there is something like `name[i] = ...` or `name[i]++`.
bool assigns(const Tokens& tokens, std::string_view name);

/// Whether `i` is held against a name other than `n`, as in `i < size`.
bool limits_index(const Tokens& tokens);

/// Whether a whole statement may be passed over.
bool skips_statements(const Tokens& tokens);

/// Whether some part of the code may be passed over.
bool branches(const Tokens& tokens);

enum class Depth { outermost, any };

/// Whether there is something like `uint name = ...`.
bool declares(const Tokens& tokens, std::string_view name, Depth depth);

/// The names after `#define`.
Tokens macros_of(const Tokens& tokens);

}  // namespace ringlet::algo::detail
